import { join } from "node:path"
import { project } from "#build/binary"
import { Checkout } from "#exporter/checkout"
import { exportSeries } from "#exporter/export"
import { Project } from "#exporter/project"
import { BuildError } from "#patcher/error"
import { layout } from "#build/patches/layout"
import { pullRequests } from "#build/patches/pull-requests"
import { flag, parse, text, typed } from "./arguments"

const usage = `Usage: npm run export -- <opencode checkout> [options]
  --dry-run        print the diff, and change nothing
  --branch <name>  the new branch (default: subagent-supervision)
  --upto <patch>   stop the series after this patch`

const { values, positionals } = parse(usage, { "dry-run": flag, branch: text, upto: text }, 1)
const options = { branch: "subagent-supervision", ...values }

async function run(folder: string) {
  const names = pullRequests.map((request) => request.name)
  const count = options.upto === undefined ? names.length : names.indexOf(options.upto) + 1
  if (count === 0) throw new BuildError(`No pull request is named ${options.upto}. The series is: ${names.join(", ")}.`)

  const checkout = new Checkout(typed(folder))
  const settings = { branch: options.branch, dryRun: options["dry-run"] }
  const commits = await exportSeries(checkout, new Project(project, layout), pullRequests.slice(0, count), settings)
  if (settings.dryRun) return commits.map(({ request, diff }) => `# ${request.title}\n\n${diff}`).join("\n")

  const packages = new Set(commits.flatMap((commit) => commit.paths.map((path) => path.match(/^packages\/[^/]+/)?.[0])))
  return [
    `Made the branch ${options.branch} in ${checkout.root}:\n`,
    ...commits.map(({ request, id, diff }) => `  ${id.slice(0, 7)} ${request.title}\n         ${diff.trimEnd()}`),
    "\nExport is experimental: upstream's type check and tests have not been run on these commits. In the checkout, run:\n",
    `  git switch ${options.branch}`,
    "  bun install",
    "  bun run --cwd packages/client generate",
    ...[...packages].flatMap((each) => (each ? [`  bun run --cwd ${each} typecheck`] : [])),
    "  bun run --cwd packages/core test",
    `  git format-patch ${checkout.head.slice(0, 12)}`,
    `\nThe text of each pull request is ${join(project, "build", "patches", "<patch>", "PR.md")}.`,
  ].join("\n")
}

if (!positionals[0]) throw new BuildError(`Give one checkout\n${usage}`)
console.log(await run(positionals[0]))
