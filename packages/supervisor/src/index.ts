import type { Plugin } from "@opencode/plugin/effect/plugin"
import { Effect } from "effect"
import { HostOptions } from "./host/options.js"
import { Stock } from "./host/stock/stock.js"
import { SubagentStorage } from "./store/storage.js"

/** The supervisor as a plugin for stock opencode. Our binary has one already, and takes only the options. */
const plugin: Plugin = HostOptions.isBuiltIn()
  ? { id: `${SubagentStorage.PLUGIN_ID}.options`, effect: (ctx) => Effect.asVoid(HostOptions.handOver(ctx)) }
  : { id: SubagentStorage.PLUGIN_ID, effect: Stock.load }

export default plugin
