// What the browser keeps. It may refuse to keep anything, and the page must still work.

export function recall(name) {
  try {
    return sessionStorage.getItem(`lineferry-${name}`) ?? localStorage.getItem(`lineferry-${name}`);
  } catch {
    return null;
  }
}

/** Unless it is `lasting`, it ends with the tab. A value of null is forgotten. */
export function keep(name, value, lasting) {
  try {
    for (const place of [sessionStorage, localStorage]) place.removeItem(`lineferry-${name}`);
    if (value !== null) (lasting ? localStorage : sessionStorage).setItem(`lineferry-${name}`, value);
  } catch {
    // Then it lasts until the page is loaded again.
  }
}
