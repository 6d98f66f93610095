// The look of handout.pdf. Its text comes from the .md files in this folder.
#let accent = rgb("#1d4e89")
#let faint = luma(246)

#let handout(course, title, body) = {
  set document(title: title, date: none)
  set page(
    paper: "us-letter", // Or "a4".
    margin: (x: 1.05in, y: 0.95in),
    footer: context text(9pt, luma(90))[#course #h(1fr) #counter(page).display("1 / 1", both: true)],
  )
  set text(font: "Libertinus Serif", size: 11pt, hyphenate: false)
  set par(leading: 0.62em, spacing: 1.15em)
  set list(indent: 0.8em, spacing: 0.8em)
  set enum(indent: 0.8em, spacing: 0.8em)
  show heading: set text(fill: accent)
  show heading: set block(above: 1.5em, below: 0.8em)
  show heading.where(level: 1): set text(18pt)
  show heading.where(level: 2): set text(15pt)
  show heading.where(level: 3): set text(12pt)
  set super(typographic: false, size: 0.7em)
  set raw(theme: none)
  show link: underline
  show raw.where(block: true): listing => block(
    width: 100%, fill: faint, inset: 8pt, radius: 3pt,
    breakable: listing.lines.len() > 30,
    text(7.7pt, listing),
  )
  body
}

// A Markdown quotation, such as the theorem.
#let statement(body) = block(
  width: 100%, fill: accent.lighten(93%), stroke: (left: 2.5pt + accent), inset: 9pt,
  breakable: false, body,
)

#let rows(sides, cells) = block(breakable: cells.len() > 16, table(
  columns: sides.len(),
  align: sides,
  stroke: (_, y) => (bottom: if y == 0 { 0.8pt } else { 0.3pt + luma(190) }),
  inset: (x: 7pt, y: 4.5pt),
  table.header(..cells.first().map(strong)),
  ..cells.slice(1).flatten(),
))

#let pictures(caption, panels) = block(width: 100%, breakable: false, above: 1.3em, below: 1.3em, {
  set align(center)
  set text(9.5pt)
  par(leading: 0.9em, panels.map(panel => context {
    let width = calc.min(measure(panel.drawing).width * 0.52, 420pt)
    box(width: calc.max(width, calc.min(measure(panel.caption).width, 100pt)), baseline: top, stack(
      spacing: 4pt,
      box(width: width, panel.drawing),
      text(9pt, par(leading: 0.45em, panel.caption)),
    ))
  }).join([#h(5pt) #h(5pt)]))
  block(width: 88%, emph(caption))
})
