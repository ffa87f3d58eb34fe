import type { Layer } from "effect"
import type { Bus } from "../../src/bus.js"
import type { Job } from "../../src/job.js"
import type { Location } from "../../src/location.js"
import type { Plugin } from "../../src/plugin.js"
import type { Session } from "../../src/session.js"

export declare const PluginTestLayer: Layer.Layer<
  Bus.Service | Job.Service | Location.Service | Plugin.Service | Session.Service
>
