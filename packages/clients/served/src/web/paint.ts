import type { Subagent } from "#api/subagent"
import { DIRECT_PATH, selecting, webClient } from "#page/address"
import { alarming, KINDS, kindOf } from "#view/look"
import { dotted, plain } from "#view/text"
import { sessionAt } from "./address"
import type { Family } from "./server"

// Each of these runs after any change of the page, and changes nothing that is already right.

const WORDS: Readonly<Record<string, string>> = {
  session_status: "Check subagents",
  session_messages: "Read subagent",
  session_context: "Read subagent context",
  session_timeline: "Read timeline",
  subagent_send: "Message subagent",
  subagent_fork: "Fork subagent",
  subagent_wait: "Wait for subagents",
  subagent_cancel: "Stop subagent",
  subagent_remove: "Delete subagent",
}
const TOOL = new RegExp(`(?:^Called )?\`?\\b(${Object.keys(WORDS).join("|")})\\b\`?`, "g")
const TITLE = '[data-slot="basic-tool-tool-title"]'
const ARGUMENT = '[data-slot="basic-tool-tool-arg"]'

const all = (selector: string, within: ParentNode = document) =>
  Array.from(within.querySelectorAll<HTMLElement>(selector))

const inWords = (text: string) => text.replace(TOOL, (_, tool: string) => WORDS[tool] ?? tool)

const titleOf = (status: Subagent.Status) => plain(status.description ?? status.sessionID)

/** The web client updates the text nodes that it made, so they are changed in place. */
function rewrite(element: Element, change: (text: string) => string) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT)
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    const text = change(node.nodeValue ?? "")
    if (text !== node.nodeValue) node.nodeValue = text
  }
}

function link(kind: string, href: string) {
  const anchor = Object.assign(document.createElement("a"), { href })
  anchor.dataset.subagents = kind
  return anchor
}

/** Shows each call of our tools by what it does, such as "Stop subagent", in place of the tool's name. */
export function nameCalls() {
  for (const title of all(TITLE)) {
    const [[, tool] = []] = title.textContent.matchAll(TOOL)
    const call = title.closest<HTMLElement>('[data-component="tool-part-wrapper"]')
    if (!tool) continue
    if (call) call.dataset.subagentsTool = tool
    rewrite(title, inWords)
    for (const labelled of all("[aria-label]", title)) labelled.ariaLabel = inWords(labelled.ariaLabel ?? "")
  }
}

/** Replaces the session ID in a call with the subagent's title, and adds links to its copies below a fork. */
export function nameTargets({ sessionID, snapshot }: Family) {
  for (const call of all("[data-subagents-tool]")) {
    for (const argument of all(ARGUMENT, call)) {
      const target = snapshot.sessions.find((each) => argument.textContent === `sessionID=${each.sessionID}`)
      if (!target) continue
      call.dataset.subagentsTarget = target.sessionID
      rewrite(argument, () => titleOf(target))
    }
    const { subagentsTool, subagentsTarget } = call.dataset
    if (subagentsTool !== "subagent_fork" || !subagentsTarget) continue
    for (const copy of snapshot.sessions.filter((each) => each.forkedFrom === subagentsTarget)) {
      const href = webClient(copy.sessionID)
      if (copy.parentID !== sessionID || call.querySelector(`a[href="${href}"]`)) continue
      call.append(Object.assign(link("fork", href), { textContent: `Open ${titleOf(copy)}` }))
    }
  }
}

/** The transcript's links to sessions. */
export const sessionLinks = () =>
  all("[data-timeline-row] a[href]").flatMap((anchor) => {
    const sessionID = sessionAt(anchor.getAttribute("href") ?? "")
    return sessionID ? [{ anchor, sessionID }] : []
  })

export function markDeleted(deleted: ReadonlySet<string>) {
  for (const { anchor } of sessionLinks().filter(({ sessionID }) => deleted.has(sessionID))) {
    anchor.removeAttribute("href")
    Object.assign(anchor, { ariaDisabled: "true", tabIndex: -1 })
    anchor.dataset.subagents = "deleted"
    const note = Object.assign(document.createElement("span"), { textContent: "(deleted)" })
    note.dataset.subagents = "note"
    const line = anchor.querySelector('[data-slot="basic-tool-tool-subtitle"]') ?? anchor
    line.append(note)
  }
}

/** The web client folds an alert away under "Updates", so the link to the page names the subagent that has one. */
export function linkToPage(family: Family | undefined) {
  const sessions = family?.snapshot.sessions ?? []
  const troubled = sessions.filter((each) => each.state !== "idle" && alarming(kindOf(each)))
  const [first] = troubled
  const more = troubled.length > 1 && `and ${troubled.length - 1} more`
  const text = dotted("Subagents", first && `${KINDS[kindOf(first)].word}: ${titleOf(first)}`, more)
  const href = DIRECT_PATH + selecting(first?.sessionID ?? family?.sessionID)
  for (const header of all('[data-slot="session-title-child"]').flatMap((title) => title.parentElement ?? [])) {
    const shown = header.querySelector<HTMLAnchorElement>('a[data-subagents="page"]')
    if (sessions.length === 0) {
      shown?.remove()
      continue
    }
    // The web client's router leaves an external link to the browser.
    const anchor = shown ?? Object.assign(link("page", href), { rel: "external" })
    if (!shown) header.append(anchor)
    if (anchor.textContent !== text) anchor.textContent = text
    anchor.href = href
    anchor.toggleAttribute("data-alarming", first !== undefined)
  }
}

export const STYLE = `
a[data-subagents="page"], a[data-subagents="fork"] { color: var(--v2-text-text-muted); text-decoration: underline; }
a[data-subagents="page"] { margin-inline: 8px; min-width: 0; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
a[data-subagents="page"][data-alarming] { color: var(--v2-state-fg-danger); }
a[data-subagents="fork"] { display: block; width: fit-content; }
a[data-subagents="deleted"], a[data-subagents="deleted"] * { pointer-events: none !important; }
a[data-subagents="deleted"] { opacity: 0.6; }
span[data-subagents="note"] { margin-inline-start: 6px; }
`
