// As released in commit 00b81f4. It stays as it is.
export const lineageOf = (event) => event.metadata?.lineage;
