// What is shown is all in the address's fragment, so that links and the back button work.

/** @typedef {Record<string, string | number | null>} Route */

/** @type {number | undefined} */
let pendingAddress;

/** @param {Route} route */
export function linkTo(route) {
  const given = Object.entries(route).filter(([, value]) => value !== null && value !== "");
  return `#${new URLSearchParams(given.map(([key, value]) => [key, String(value)]))}`;
}

/**
 * Records a small step without adding to the history. It waits, since browsers ration these calls.
 * @param {Route} route
 */
export function amendAddress(route) {
  clearTimeout(pendingAddress);
  const { hash } = location;
  pendingAddress = window.setTimeout(() => {
    // A link may have been followed, with its `hashchange` still to come.
    if (location.hash === hash) history.replaceState(null, "", linkTo(route));
  }, 120);
}

/** @param {(query: URLSearchParams) => void} show */
export function followAddress(show) {
  const follow = () => {
    clearTimeout(pendingAddress);
    show(new URLSearchParams(location.hash.slice(1)));
  };
  window.addEventListener("hashchange", follow);
  follow();
}

/**
 * @param {URLSearchParams} query
 * @param {string} key
 */
export function numberIn(query, key) {
  const text = query.get(key) ?? "";
  return /^\d+$/.test(text) ? Number(text) : null;
}
