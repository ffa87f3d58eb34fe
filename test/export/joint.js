// Goes into the test's binary, where it joins an exported checkout to the compiled modules of the release.

/** The release's nodes by name, each with the options that it was made from. */
const nodes = new Map()
const host = {}

/** Wraps the release's function that makes a node. */
export function record(make) {
  host.make = make
  return (options, tag) => {
    const node = make(options, tag)
    if (!nodes.has(node.name)) nodes.set(node.name, { node, options })
    return node
  }
}

// The checkout gets these in place of `@opencode/util/effect/app-node`.
export const makeGlobalNode = (options) => host.make(options, "global")
export const makeLocationNode = (options) => host.make(options, "location")
export const Node = { makeGlobalNode, makeLocationNode }

export const compiledNode = (name) => nodes.get(name).node
export const compiledOptions = (name) => nodes.get(name).options

/** Wraps the function that compiles a graph. In a server, each node that the series edits gives way to the checkout's. */
export const compile =
  (theirs) =>
  (root, options = {}) => {
    if (!nodes.has("@opencode/SessionRestart")) return theirs(root, options)
    // Not before now, since the checkout's modules need the release's nodes as they load.
    const edited = Object.values(require("./edited.js")).map((node) => compiledNode(node.name).replace(node))
    return theirs(root, { ...options, replacements: [...(options.replacements ?? []), ...edited] })
  }

export const toolInputDelta = ({ bus, step, event }) =>
  require("./core/src/subagent/adapter/tool-input.js").emit(bus, { ...step, id: event.id, text: event.text })
