import { project } from "#build/binary"
import { Checkout } from "#exporter/checkout"
import { exportSeries } from "#exporter/export"
import { Project } from "#exporter/project"
import { BuildError } from "#patcher/error"
import { layout } from "#build/patches/layout"
import { pullRequests } from "#build/patches/pull-requests"
import { steps } from "#build/patches/steps"
import { flag, parse, text, typed } from "./arguments"

const usage = `Usage: npm run export -- <opencode checkout> [options]
  --dry-run        print the diff, and change nothing
  --branch <name>  the new branch (default: subagent-supervision, or the name given to --only)
  --upto <patch>   stop the series after this patch
  --only <patch>   make just this pull request, which must stand alone`

const { values, positionals } = parse(usage, { "dry-run": flag, branch: text, upto: text, only: text }, 1)
const options = { branch: values.only ?? "subagent-supervision", ...values }

function chosen({ upto, only }: typeof values) {
  if (upto && only) throw new BuildError("Give --upto or --only, not both.")
  const names = pullRequests.map((request) => request.name)
  // Our first release ended with `tui-sidebar`, so `--upto tui-sidebar` still means the whole series.
  const last = only ?? (upto === "tui-sidebar" ? undefined : upto)
  const index = last === undefined ? names.length - 1 : names.indexOf(last)
  if (index < 0) throw new BuildError(`No pull request is named ${last}. The series is: ${names.join(", ")}.`)
  if (!only) return pullRequests.slice(0, index + 1)
  if (pullRequests[index].standsAlone) return [pullRequests[index]]
  throw new BuildError(`${only} needs the pull requests before it. Give --upto ${only}.`)
}

async function run(folder: string) {
  const series = chosen(values)
  const checkout = new Checkout(typed(folder))
  const settings = { branch: options.branch, dryRun: options["dry-run"] }
  const { upstream, commits, leftOut, untyped } = await exportSeries(
    checkout,
    new Project(project, layout),
    series,
    settings,
  )
  console.error(`The checkout is like opencode ${upstream}.`)
  for (const because of new Set(leftOut.map((each) => each.because))) {
    const parts = leftOut.filter((each) => each.because === because).map((each) => `  - ${each.what}`)
    console.error([`Left out: ${because}`, ...parts].join("\n"))
  }
  if (untyped.length > 0)
    console.error(
      ["These unit tests have no types, and stay here:", ...untyped.map((path) => `  - ${path}`)].join("\n"),
    )
  if (settings.dryRun) return commits.map(({ request, diff }) => `# ${request.title}\n\n${diff}`).join("\n")

  return [
    `Made the branch ${options.branch} in ${checkout.root}:\n`,
    ...commits.flatMap(({ request, id, size }) => [
      `  ${id.slice(0, 7)} ${request.title}`,
      `          ${request.name}: +${size.added} -${size.removed}, and ${size.tests} lines of tests`,
    ]),
    "\nExport is experimental: upstream's type check and tests have not been run on these commits. To send them:\n",
    steps(
      options.branch,
      commits.flatMap((commit) => commit.paths),
    ),
  ].join("\n")
}

if (!positionals[0]) throw new BuildError(`Give one checkout\n${usage}`)
console.log(await run(positionals[0]))
