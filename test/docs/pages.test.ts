import { existsSync, readdirSync } from "node:fs"
import { join, posix } from "node:path"
import GithubSlugger from "github-slugger"
import { expect, test } from "vitest"
import { project } from "#build/binary"
import { verbs } from "#cli/spec"
import { SubagentStallTimeout } from "#core/policy/stall-timeout"
import { SubagentSettings } from "#core/policy/settings"
import { Subagent } from "#api/subagent"
import { COMMANDS } from "#tui/subagents/keys"
import { pages, read, tokens } from "./manual"

const exists = (file) => existsSync(join(project, file))

function anchors(page) {
  const slugger = new GithubSlugger()
  return tokens(page, "heading").map((heading) => slugger.slug(heading.text))
}

/** Whether a path in the project, with or without an anchor, leads somewhere. */
function leads(target) {
  const [file, anchor] = target.split("#")
  return exists(file) && (!anchor || anchors(file).includes(anchor))
}

const targets = (page) =>
  tokens(page, "link", "image")
    .map(({ href }) => href)
    .filter((href) => !URL.canParse(href))
    .map((href) => (href.startsWith("#") ? page + href : posix.join(posix.dirname(page), href)))

const inCode = (page) => tokens(page, "codespan", "code").map((token) => token.text)
const matches = (texts, pattern) => texts.flatMap((text) => [...text.matchAll(pattern)].map((match) => match[1]))

test("every link leads to a file and a heading that exist", () => {
  expect(pages.flatMap((page) => targets(page).flatMap((to) => (leads(to) ? [] : `${page}: ${to}`)))).toEqual([])
})

test("the README or CONTRIBUTING.md links to every page", () => {
  const linked = ["README.md", ...targets("README.md"), ...targets("CONTRIBUTING.md")]
  expect(pages.filter((page) => !linked.includes(page))).toEqual([])
})

test("every page that the source cites exists", () => {
  const sources = ["docs/examples", "packages", "patches", "scripts"]
    .flatMap((folder) => readdirSync(join(project, folder), { recursive: true }).map((name) => join(folder, name)))
    .filter((file) => /\.(tsx?|c?js)$/.test(file))
  const cited = matches(sources.map(read), /(?<![\w/])(docs\/[\w/-]+\.md(#[\w-]+)?)/g)
  expect(cited).not.toEqual([])
  expect(cited.filter((target) => !leads(target))).toEqual([])
})

test("every npm script and source path that the manual names exists", () => {
  const texts = pages.flatMap(inCode)
  const { scripts } = JSON.parse(read("package.json"))
  expect(matches(texts, /npm run ([\w-]+)/g).filter((name) => !(name in scripts))).toEqual([])
  const paths = matches(texts, /^((?:packages|patches|scripts|test)\/[\w./-]+)$/g)
  expect(paths.filter((path) => !exists(path))).toEqual([])
})

test("every flag that the manual gives to a verb is one of that verb's", () => {
  const call = new RegExp(`(?:^|subagent )(${Object.keys(verbs).join("|")}) (.*)`, "gm")
  const given = pages
    .flatMap(inCode)
    .flatMap((text) => [...text.matchAll(call)])
    .flatMap(([, verb, rest]) => matches([rest], /--([a-z]+)/g).map((flag) => ({ verb, flag })))
  expect(given).not.toEqual([])
  const known = ({ verb, flag }) => flag in verbs[verb].params || ["server", "standalone"].includes(flag)
  expect(given.filter((each) => !known(each))).toEqual([])
})

test("the manual names every state, alert and key of the TUI", () => {
  const keys = Object.values(COMMANDS).map(({ bind }) => bind.replace("<leader>", "ctrl+x "))
  expect(inCode("docs/rescue.md")).toEqual(expect.arrayContaining([...Subagent.State.literals, ...keys]))
  expect(inCode("docs/parent.md")).toEqual(expect.arrayContaining([...Subagent.Alert.fields.kind.literals]))
})

test("the thresholds in the table of alerts are the defaults", () => {
  const { alerts } = SubagentSettings.resolve([])
  const minutes = (ms) => `${ms / 60_000} minutes`
  const { rows } = tokens("docs/parent.md", "table").find(({ header }) => header[0].text === "Alert")
  expect(Object.fromEntries(rows.map(([kind, when]) => [kind.tokens[0].text, when.text]))).toEqual({
    stalled: expect.stringContaining(minutes(SubagentStallTimeout.resolve([]))),
    looping: expect.stringContaining(`${alerts.looping} of the last ${SubagentSettings.LOOP_WINDOW}`),
    slow: expect.stringContaining(minutes(alerts.slow)),
    retrying: expect.stringContaining(minutes(alerts.retrying)),
    unanswered: expect.stringContaining(minutes(alerts.unanswered)),
    spending: expect.stringContaining(`${alerts.steps} steps or $${alerts.cost}`),
  })
  expect(inCode("docs/settings.md")).toContain(`"${minutes(SubagentStallTimeout.resolve([]))}"`)
})
