import { project } from "#build/binary"
import { Checkout } from "#exporter/checkout"
import { exportSeries } from "#exporter/export"
import { Project } from "#exporter/project"
import { BuildError } from "#patcher/error"
import { layout } from "#patches/layout"
import { pullRequests, withNeeds } from "#patches/pull-requests"
import { steps } from "#patches/steps"
import { flag, parse, text, typed } from "./arguments"

const usage = `Usage: npm run export -- <opencode checkout> [options]
  --dry-run        print the diff, and change nothing
  --branch <name>  the new branch (default: subagent-supervision, or the name given to --only)
  --only <patch>   make just this pull request, and those that it needs`

const { values, positionals } = parse(usage, { "dry-run": flag, branch: text, only: text }, 1)
const options = { branch: values.only ?? "subagent-supervision", ...values }

function chosen(only: string | undefined) {
  const series = only === undefined ? pullRequests : withNeeds(only)
  if (series.length > 0) return series
  const names = pullRequests.map(({ name }) => name)
  throw new BuildError(`No pull request is named ${only}. Give --only one of: ${names.join(", ")}.`)
}

async function run(folder: string) {
  const series = chosen(values.only)
  const checkout = new Checkout(typed(folder))
  const settings = { branch: options.branch, dryRun: options["dry-run"] }
  const commits = await exportSeries(checkout, new Project(project, layout), series, settings)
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
