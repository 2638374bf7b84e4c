// Describes markup as plain values, and makes the page match. Strings only ever become text nodes or attribute
// values, so nothing that a user wrote is parsed as HTML.

/** @typedef {Record<string, string | number | undefined>} Attributes `data-key` identifies an item of a list. */
/** @typedef {{tag: string, attributes: Attributes, children: (View | string)[]}} View */
/** @typedef {View | string | false | null | undefined} Child The last three, and '', stand for nothing. */

const SVG = 'http://www.w3.org/2000/svg';

/** @type {(children: Child[]) => (View | string)[]} */
const present = (children) => children.flatMap((child) => (child ? [child] : []));

/** @type {(tag: string, attributes: Attributes, ...children: Child[]) => View} */
export const h = (tag, attributes, ...children) => ({ tag, attributes, children: present(children) });

/**
 * Changes only what differs, so that focus and selected text outlast an update.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function patch(parent, children) {
  const views = present(children);
  const identities = views.map(identityOfView);
  const reusable = sortOut(parent, new Set(identities));
  let next = parent.firstChild;
  views.forEach((view, index) => {
    const node = reusable.get(identities[index])?.shift() ?? create(view, parent);
    if (node === next) next = node.nextSibling;
    else moveBefore(parent, node, next);
    update(node, view);
  });
  for (const unused of reusable.values()) unused.forEach((node) => node.remove());
}

/** @type {(parent: Element, node: ChildNode, next: ?ChildNode) => void} */
function moveBefore(parent, node, next) {
  const focused = document.activeElement;
  parent.insertBefore(node, next);
  // Moving an element takes its focus away, so the focus is restored.
  if (focused instanceof HTMLElement && node.contains(focused)) focused.focus({ preventScroll: true });
}

/** @param {View | string} view */
function identityOfView(view) {
  return typeof view === 'string' ? '' : `${view.tag} ${view.attributes['data-key'] ?? ''}`;
}

/**
 * Removes the children that are no longer wanted, and returns the others by identity.
 * @param {Element} parent
 * @param {Set<string>} wanted
 */
function sortOut(parent, wanted) {
  /** @type {Map<string, ChildNode[]>} */
  const kept = new Map([...wanted].map((identity) => [identity, []]));
  for (const node of [...parent.childNodes]) {
    const identity = node instanceof Element ? `${node.localName} ${node.getAttribute('data-key') ?? ''}` : '';
    if (wanted.has(identity)) kept.get(identity)?.push(node);
    else node.remove();
  }
  return kept;
}

/** @type {(view: View | string, parent: Element) => ChildNode} */
function create(view, parent) {
  if (typeof view === 'string') return document.createTextNode(view);
  return document.createElementNS(view.tag === 'svg' ? SVG : parent.namespaceURI, view.tag);
}

/** @type {(node: ChildNode, view: View | string) => void} */
function update(node, view) {
  if (typeof view === 'string') {
    if (node.nodeValue !== view) node.nodeValue = view;
    return;
  }
  const element = /** @type {Element} */ (node);
  for (const name of element.getAttributeNames()) {
    if (view.attributes[name] === undefined) element.removeAttribute(name);
  }
  for (const [name, value] of Object.entries(view.attributes)) {
    if (value !== undefined && element.getAttribute(name) !== String(value)) element.setAttribute(name, String(value));
  }
  patch(element, view.children);
}
