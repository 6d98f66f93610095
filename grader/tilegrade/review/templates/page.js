// Finds things on the page, and shows the TA a message.

export const $ = (selector, root = document) => root.querySelector(selector);
export const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];

export function tell(text, tone = "good") {
  const message = $("#message");
  Object.assign(message, { textContent: text, className: tone, hidden: !text });
}
