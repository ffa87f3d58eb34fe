import type { Effect, Layer, Scope } from "effect"

export declare function testEffect<Services, Failure>(
  layer: Layer.Layer<Services, Failure>,
): {
  live<Result, Error>(name: string, body: () => Effect.Effect<Result, Error, Services | Scope.Scope>): void
}
