// Package providerllama tests bindings against a real llama.cpp server, which loads
// a tiny model that the tests write. LLAMA_SERVER is the path of llama-server.
package providerllama
