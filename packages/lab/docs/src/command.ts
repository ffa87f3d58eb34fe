import { Option, Predicate } from "effect"
import { Param } from "effect/cli"
import { connection, verbs } from "#cli/spec"
import { code, table } from "./markdown"

/** A parameter and the wrappers round it, outermost first. */
const layers = (param: Param.Any): Param.Any[] =>
  Predicate.hasProperty(param, "param") ? [param, ...layers(param.param as Param.Any)] : [param]

function describe(param: Param.Any) {
  const single = layers(param).at(-1)
  if (!single || !Param.isSingle(single)) throw new Error("A parameter of the command has no name")
  const wrapped = (tag: string) => layers(param).some((layer) => Predicate.isTagged(layer, tag))
  const argument = `<${single.name}>${wrapped("Variadic") ? "…" : ""}`
  const { primitiveType } = single
  const choices = Predicate.hasProperty(primitiveType, "choiceKeys") ? [primitiveType.choiceKeys].flat() : []
  const flag = single.kind === "flag"
  return {
    flag,
    usage: flag ? `--${single.name} ${choices.join("|")}`.trim() : wrapped("Optional") ? `[${argument}]` : argument,
    description: Option.getOrElse(single.description, () => ""),
  }
}

/** The tables of the verbs and of their flags. */
export function commandTables() {
  const all = Object.entries(verbs).map(([verb, { description, params }]) => ({
    verb,
    description,
    params: Object.values<Param.Any>({ ...params, ...connection }).map(describe),
  }))
  const usages = all.map(({ verb, description, params }) => [
    code([verb, ...params.filter((param) => !param.flag).map((param) => param.usage)].join(" ")),
    description,
  ])
  const uses = all.flatMap(({ verb, params }) => params.filter(({ flag }) => flag).map((flag) => ({ verb, ...flag })))
  const flags = [...new Map(uses.map((use) => [use.usage + use.description, use])).values()].map((flag) => {
    const having = uses.filter((use) => use.usage === flag.usage && use.description === flag.description)
    const lacking = all.filter(({ verb }) => !having.some((use) => use.verb === verb))
    const names = (some: ReadonlyArray<{ verb: string }>) => some.map(({ verb }) => code(verb)).join(", ")
    const most = lacking.length === 0 ? "All" : `All but ${names(lacking)}`
    return [code(flag.usage), lacking.length < having.length ? most : names(having), flag.description]
  })
  return [table(["Verb", "What it does"], usages), table(["Flag", "Verbs", "Meaning"], flags)].join("\n\n")
}
