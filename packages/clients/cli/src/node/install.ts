/** What the installed launcher knows, and hands to the command. */
export interface Install {
  readonly version: string
  /** The folder that names this package's plugin in a config. */
  readonly plugin: string
  /** Builds that plugin now, so that opencode does not wait for it and a failure is seen. */
  readonly build: () => Promise<unknown>
  /** The user's global config files, whether they exist or not. The last one wins. */
  readonly configs: readonly [string, string]
  /** Our binary, if the user works with it and not with the plugin. */
  readonly binary?: string
  /** Our binary, if it has been built. */
  readonly built?: string
}

export const COMMAND = "opencode-supervise"
