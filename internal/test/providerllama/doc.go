// Package providerllama tests bindings against a real llama.cpp server, which loads
// a tiny model that the package writes. [Start] gives other tests such a server.
// LLAMA_SERVER is the path of llama-server.
package providerllama
