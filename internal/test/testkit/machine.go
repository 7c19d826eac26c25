package testkit

import (
	"os"
	"runtime"
	"testing"
)

// MCPInstalled returns the path that .ci/mcp-servers has put in a variable. Without
// it the test is skipped, except in CI, where it fails.
func MCPInstalled(tb testing.TB, variable string) string {
	tb.Helper()
	path := os.Getenv(variable)
	if path == "" {
		const why = `the real MCP servers and clients are not set up; run: eval "$(.ci/mcp-servers)"`
		if os.Getenv("CI") == "true" {
			tb.Fatal(why)
		}
		tb.Skip(why)
	}
	return path
}

// LiveHeap returns how many bytes of the heap are in use.
func LiveHeap() float64 {
	runtime.GC()
	runtime.GC() // The second empties the pools.
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
