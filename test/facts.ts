// Tests assert facts, not our sentences. Most facts are a state, an ID, a file, a count or the name of a tool, and a
// test names those itself. The rest can only be read from words, and this file holds the key word of each, so that a
// change of wording is made here and in no test.
import { expect } from "vitest"

const source = (part) =>
  part instanceof RegExp ? `(?:${part.source})` : String(part).replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")

/** Matches a text that has these parts in this order. A part is a pattern or a literal, and case does not count. */
export const inOrder = (...parts) => new RegExp(parts.map(source).join("[^]*"), "i")

/** As `inOrder`, but all parts are on one line, so they are said of each other. */
export const inLine = (...parts) => new RegExp(parts.map(source).join(".*"), "i")

/** Matches a text that has one of these parts. */
export const anyOf = (...parts) => new RegExp(parts.map(source).join("|"), "i")

/** A whole number that is no part of a longer number, a word or an ID. */
export const number = (value) => new RegExp(`(?<![\\w.])${value}(?!\\w|\\.\\d)`)

/** Why a run ended, and what its result says of its work. */
export const RESULT = {
  stoppedByUser: /\buser stopped\b/i,
  rejectedByUser: /\buser rejected\b/i,
  parentInterrupted: /\binterrupted\b/i,
  cancelled: /\bcancelled\b/i,
  outOfSteps: /\bcut short\b/i,
  blocked: /\bblocked\b/i,
  noAnswer: /\bwithout a text\b/i,
  shortened: /\bshortened\b/i,
  rescued: /\brescue/i,
  changedFiles: /\bchanged\b/i,
  workGoesOn: /\bgoes on\b/i,
  maybeDeleted: /\bunless\b.*\bdeleted\b/i,
}

/** What became of a tool call. */
export const CALL = {
  cut: /\bcut\b/i,
  failed: /\bfailed\b/i,
  timedOut: /\btimed out\b/i,
  halfWritten: /\bhalf-written\b/i,
  invalid: /\bnot valid\b/i,
  malformed: /\bmalformed\b/i,
  neverRan: /\bnever ran\b/i,
  pending: /\bno result\b/i,
  lost: /\blost\b/i,
  unsavable: /\bnone\b.*\bsaved\b/i,
}

/** What an alert says. */
export const ALERT = {
  moved: /\bmoved\b/i,
  mayBeThinking: /\bthinking\b/i,
  keepAlives: /(?<!\bno )keep-alives/i,
  noKeepAlives: /\bno keep-alives/i,
}

/** What a parent is advised to do, where that is more than the name of a tool. */
export const ADVICE = {
  /** The `subagent` tool itself, as opposed to the noun and to the tools whose names begin with it. */
  subagent: /\b(?:call|with) subagent\b/i,
  resume: /subagent_send|subagent_fork|\bcontinue it\b/i,
  interrupt: /\bdelivery "interrupt"/i,
  otherProvider: /\banother provider\b/i,
  onlyUser: /\bonly (?:the user|they)\b/i,
  addCredit: /\buser\b.*\bcredit\b/i,
  mendKey: /\bmends?\b.*\bkey\b/i,
  raiseLimit: /\buser raises\b/i,
  dropCursor: /\bwithout\b/i,
}

/** What a child is told by us. */
export const REMINDER = {
  nearLimit: /\blimits\.\w+.*\bfinish\b/i,
  stepsLeft: (count) => inLine(number(count), /\bsteps\b/, "limits.steps"),
  carryOn: /\bdid not finish\b/i,
}

/** When a child reads what was sent to it. */
export const SENT = {
  now: /\bbackground\b/i,
  afterStep: /\bcurrent step\b/i,
  afterTurn: /\bturn\b/i,
  afterInterrupt: /\binterrupted\b/i,
  afterRetry: /\battempt\b/i,
  afterStall: /\bstalled\b/i,
  noticeFollows: /\bnotified\b/i,
}

/** The state in which a fork has left its original. */
export const ORIGINAL = {
  running: /\bstill running\b(?!.*\banother\b)/i,
  elsewhere: /\banother\b.*\bprocess\b/i,
  stopped: /\bnot running\b/i,
}

/** What a cancel or a remove says, beside the lines that `endedBy` gives. */
export const STOP = {
  cancelled: /\bcancelled\b/i,
  inPart: /\bin part\b/i,
  nothing: /\bnothing (?:to stop|was withdrawn)\b/i,
  withdrew: /\bwithdrew\b/i,
  removed: /\bremoved\b/i,
  deleted: /\bdeleted\b/i,
  failed: /\bcould not\b/i,
  leftAlone: /\bleft alone\b/i,
  otherStartTime: /\banother start\b/i,
  mayStillRun: /\bmay still run\b/i,
}

/** What is known of the process that ran a child or a shell. */
export const OWNER = {
  ended: /\bprocess\b.*\bended\b/i,
  unknown: /\bno owner\b/i,
  outlived: /\boutlived\b/i,
}

/** Why a call was refused. */
export const REFUSAL = {
  notYours: /\bnot name\b/i,
  deleted: /\bdeleted\b/i,
  unchanged: /\bnothing (?:changed|was sent)\b/i,
  unknownArgument: /\bno argument\b/i,
  exactlyOne: /\bexactly one\b/i,
  unavailable: /\bnot available\b/i,
  emptyCopy: /\bempty\b|\bno history\b/i,
  primaryAgent: /\bcannot run\b/i,
  missingAgent: /\bno longer\b/i,
  expired: /\bexpired\b/i,
}

/** What a reading says of what it does not show. */
export const READING = {
  noSubagents: /\bno subagents?\b/i,
  noMatch: /^nothing\b/i,
  plainText: /\bplain text\b/i,
  notSearched: /\bnot searched\b/i,
  damaged: /\bdamaged\b/i,
  unreadable: /\bcould not be read\b/i,
  unreadableBefore: /\bcould not be read\b.*\bbefore\b/i,
}

/** The parts of a transcript's labels that the user docs do not show. */
export const LABEL = {
  latestOutput: /^latest shell output/i,
  wholeOutput: /\bwhole output\b/i,
  endOnly: /\bend only\b/i,
  killed: /\bkilled\b/i,
  silent: /\bnothing\b/i,
}

/** What is wrong with a setting or its file. */
export const PROBLEM = {
  noPrice: /\bno price\b/i,
  invalidFile: /\bnot a valid\b/i,
}

/** What the demo says of each outcome. */
export const DEMO = {
  told: /(?<!\bnot )\btold\b/i,
  untold: /\bnot told\b/i,
  hung: /\bhung\b/i,
  stopped: /\bstopped\b/i,
  noExtraRequests: /\b0 extra\b/i,
}

/** The log's warning about a stored value that is left out. */
export const SKIPPED = /\bskipping unreadable\b/i

/** The lines of a cancel's or a remove's result that each name a run, a shell or a queued message which it ended. */
export const endedBy = (text) => text.split("\n").filter((line) => /^(?:stopped|dropped)\b/i.test(line))

/** Matches a list of lines, one of which has these parts. */
export const aLineWith = (...parts) => expect.arrayContaining([expect.stringMatching(inLine(...parts))])

const WAIT_ENDINGS = {
  done: /\bdone\b/i,
  stalled: /\bstalled\b/i,
  claimed: /\bclaimed\b/i,
  user: /\bwrote\b/i,
  queued: /\bqueued\b/i,
  timeout: /\btime is up\b/i,
}

/** Why a `subagent_wait` returned. Its model sees no metadata, so the last line of its text has to say the same. */
export async function endingOf(call) {
  const { error, text, metadata } = await call
  expect(error, text).toBe(false)
  expect(WAIT_ENDINGS, text).toHaveProperty([metadata.ending])
  expect(text.split("\n").at(-1)).toMatch(WAIT_ENDINGS[metadata.ending])
  return metadata.ending
}

/** The first call that a text advises: its tool, the arguments that it gives, and whether it is for a new child. */
export function advisedCall(text) {
  const found = /call (subagent\w*)(?: with (?:this sessionID and )?(model|before) "([^"]+)")?( for a new one)?/i.exec(
    text,
  )
  expect(found, text).not.toBeNull()
  const [, tool, key, value, fresh] = found
  return { tool, input: key ? { [key]: value } : {}, fresh: Boolean(fresh) }
}
