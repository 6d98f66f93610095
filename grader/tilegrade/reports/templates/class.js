// Sorts and searches the table of students. The page is complete without it.
const table = document.querySelector("#students table");
const search = document.querySelector("#search");
const group = document.querySelector("#group");
const more = document.querySelector(".more");
const headings = [...table.tHead.rows[0].cells];
const collator = new Intl.Collator(undefined, { numeric: true, sensitivity: "base" });
// Letters that Unicode does not split into a plain letter and an accent.
const PLAIN = { ø: "o", ł: "l", đ: "d", ð: "d", ħ: "h", ı: "i", ß: "ss", æ: "ae", œ: "oe", þ: "th" };
const fold = (text) =>
  text
    .replace(/['’‘ʼʻ`´"“”]/g, "")
    .normalize("NFKD")
    .toLowerCase()
    .replace(/\p{M}/gu, "")
    .replace(/[^ -~]/g, (letter) => PLAIN[letter] ?? letter)
    .replace(/[,;()\p{Pd}]/gu, " ");
const students = [...table.tBodies[0].rows].map((row) => {
  const cells = [...row.cells].map((cell) => cell.textContent.trim());
  return { row, cells, text: fold(cells.join(" ")), groups: (row.dataset.groups ?? "").split(" ") };
});

function matching() {
  const words = fold(search.value).split(/\s+/);
  return students.filter(
    ({ text, groups }) =>
      words.every((word) => text.includes(word)) && (!group.value || groups.includes(group.value)),
  );
}

function count(shown) {
  document.querySelector("#count").textContent =
    `${shown.toLocaleString("en")} of ${students.length.toLocaleString("en")}`;
  more.hidden = shown <= 100 || !table.classList.contains("short");
}

function show() {
  const shown = matching();
  const body = document.createElement("tbody");
  for (const { row } of shown) body.append(row);
  table.tBodies[0].replaceWith(body);
  count(shown.length);
}

let sorts = []; // Each column that was sorted by, with its direction. The earlier ones break ties.

function sortBy(column, sign) {
  const heading = headings[column];
  sorts = [...sorts.filter(([other]) => other !== column), [column, sign]];
  for (const other of headings) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const compare = heading.classList.contains("number") ? (a, b) => a - b : collator.compare;
  // Blanks go last either way: no score is not a low score.
  students.sort(({ cells: { [column]: a } }, { cells: { [column]: b } }) =>
    a && b ? sign * compare(a, b) : !a - !b,
  );
}

headings.forEach((heading, column) =>
  heading.addEventListener("click", () => {
    sortBy(column, heading.getAttribute("aria-sort") === "ascending" ? -1 : 1);
    show();
  }),
);
search.addEventListener("input", show);
group.addEventListener("change", show);
more.addEventListener("click", () => {
  table.classList.remove("short");
  more.hidden = true;
});
for (const link of document.querySelectorAll("a.all")) {
  link.addEventListener("click", () => {
    search.value = "";
    group.value = link.dataset.group;
    show();
  });
}
count(students.length);

// The view is kept in the history entry, which works from file:// too, so that Back restores it.
const folds = [...document.querySelectorAll("details")];

function remember() {
  const view = {
    sorts,
    search: search.value,
    group: group.value,
    isShort: table.classList.contains("short"),
    open: folds.map((details) => details.open),
    lists: folds.map((details) => details.querySelector("ul")?.scrollTop),
    focus: document.activeElement.closest("td")?.textContent,
    top: scrollY,
  };
  history.replaceState(view, "");
}

function restore(view) {
  for (const [column, sign] of view.sorts) if (headings[column]) sortBy(column, sign);
  search.value = view.search;
  group.value = view.group;
  table.classList.toggle("short", view.isShort);
  folds.forEach((details, index) => {
    details.open = view.open[index];
    details.querySelector("ul")?.scrollTo(0, view.lists[index]);
  });
  show();
  const left = students.find(({ row }) => row.cells[0].textContent === view.focus);
  left?.row.querySelector("a").focus({ preventScroll: true });
  scrollTo(0, view.top);
}

let timer;
addEventListener("click", remember);
for (const event of ["input", "scroll", "hashchange"]) {
  addEventListener(event, () => {
    clearTimeout(timer); // Browsers limit how often the history may be written.
    timer = setTimeout(remember, 150);
  });
}
if (history.state) restore(history.state);
