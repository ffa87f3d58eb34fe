import { Context, Layer } from "effect"

type AnyLayer = Layer.Layer<never, unknown, unknown>

/** The options from which the host makes a node of its layer graph. */
export interface NodeOptions {
  readonly layer: AnyLayer
  readonly deps: readonly unknown[]
}

/**
 * Builds our layer right after the node's own, with the same dependencies, and adds our services to what the node
 * provides. Ours wins where both provide a service, so it can wrap the host's.
 */
export const extend = (node: NodeOptions, ours: AnyLayer): NodeOptions => ({
  ...node,
  layer: Layer.flatMap(node.layer, (theirs) =>
    Layer.flatMap(Layer.provide(ours, Layer.succeedContext(theirs)), (added) =>
      Layer.succeedContext(Context.merge(theirs, added)),
    ),
  ),
})
