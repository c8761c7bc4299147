// The keyboard. A key does what a click on the control that names it would do.

import { $, all } from "./dom.js";

// On a layout without Latin letters, or with digits behind Shift, the key's place on the keyboard counts.
export function named({ key, code }) {
  if (/^([a-z0-9]|Escape)$/i.test(key)) return key.toLowerCase();
  return code.match(/^(?:Key|Digit)(.)$/)?.[1].toLowerCase();
}

export function press(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return; // a key held down must not grade a run of pairs
  if (event.target.matches("input, textarea, select")) {
    const composing = event.isComposing || event.keyCode === 229; // Safari gives only the code for an input method's Enter
    if (event.target.id !== "note" || composing || event.shiftKey || !["Enter", "Escape"].includes(event.key)) return;
    event.preventDefault();
    return $("#item").focus({ preventScroll: true });
  }
  if (event.defaultPrevented || $("dialog")) return;
  const key = named(event);
  const target = all("[aria-keyshortcuts]").find((each) => each.ariaKeyShortcuts.toLowerCase() === key && each.offsetParent);
  if (!target) return;
  event.preventDefault();
  target.matches("textarea") ? target.focus() : target.click();
}
