// Tables that sort when a heading is chosen.

import { button } from "./dom.js";

export const inOrder = (a, b) => (typeof a === "number" ? a - b : collator.compare(a, b));

const collator = new Intl.Collator(undefined, { numeric: true });

export function sortable(table) {
  for (const heading of table.querySelectorAll("thead th")) {
    const key = (row) => {
      const cell = row.cells[heading.cellIndex];
      return "value" in cell.dataset ? Number(cell.dataset.value) : cell.textContent;
    };
    const sort = () => {
      const descending = heading.ariaSort ? heading.ariaSort === "ascending" : heading.classList.contains("number");
      for (const each of table.querySelectorAll("thead th")) each.ariaSort = null;
      heading.ariaSort = descending ? "descending" : "ascending";
      table.tBodies[0].append(...[...table.tBodies[0].rows].sort((a, b) => inOrder(key(a), key(b)) * (descending ? -1 : 1)));
    };
    heading.replaceChildren(button(heading.textContent, sort));
  }
}
