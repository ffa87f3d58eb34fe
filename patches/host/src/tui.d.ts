// What packages/clients/tui uses of OpenTUI and of opencode's theme. The binary has both, so neither is installed.

declare module "@opentui/core" {
  export interface RGBA {
    readonly buffer: ArrayLike<number>
  }

  export interface CliRenderer {
    prependListener(event: "destroy", listener: () => void): void
    off(event: "destroy", listener: () => void): void
  }

  export interface ScrollBoxRenderable {
    scrollBy(lines: number): void
    scrollTo(line: number): void
  }
}

declare module "@opentui/solid" {
  export type { JSX } from "@opentui/solid/jsx-runtime"
  export function useTerminalDimensions(): () => { readonly width: number; readonly height: number }
}

declare module "@opentui/solid/jsx-runtime" {
  import type { RGBA, ScrollBoxRenderable } from "@opentui/core"

  export namespace JSX {
    type Element = import("solid-js").JSX.Element

    interface ElementChildrenAttribute {
      children: unknown
    }

    interface Layout {
      children?: Element
      flexGrow?: number
      flexShrink?: number
      minWidth?: number
      onMouseOver?: () => void
      onMouseOut?: () => void
      onMouseUp?: () => void
    }

    interface IntrinsicElements {
      box: Layout & {
        flexDirection?: "row" | "column"
        gap?: number
        paddingLeft?: number
        paddingRight?: number
        paddingTop?: number
        paddingBottom?: number
        backgroundColor?: RGBA
      }
      scrollbox: Layout & { height?: number; ref?: (box: ScrollBoxRenderable) => void }
      text: Layout & { fg?: RGBA; height?: number; wrapMode?: "none" | "word"; selectable?: boolean }
      span: { children?: Element; style?: { fg?: RGBA; bold?: boolean } }
      b: { children?: Element }
    }
  }
}

declare module "@opencode/theme/tui" {
  import type { RGBA } from "@opentui/core"

  export interface ResolvedTheme {
    readonly text: {
      readonly base: RGBA
      readonly muted: RGBA
      readonly feedback: Readonly<Record<"error" | "warning" | "success" | "info", { readonly base: RGBA }>>
    }
    readonly background: { readonly raised: { readonly high: RGBA } }
  }
}
