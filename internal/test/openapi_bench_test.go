//go:build unix

package test

import (
	"encoding/json"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
	"github.com/toolreg/toolreg/openapi"
)

// cpuTimeOf returns the CPU time that the process spends in f, garbage collection included.
func cpuTimeOf(b *testing.B, f func()) time.Duration {
	now := func() time.Duration {
		var usage syscall.Rusage
		require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	runtime.GC()
	start := now()
	f()
	return now() - start
}

// BenchmarkOpenAPIGitHub reads and registers GitHub's document. It reports the CPU time as
// a ratio to json.Unmarshal's, and the memory that the tools and their registry keep.
func BenchmarkOpenAPIGitHub(b *testing.B) {
	document := gitHubDocument(b)
	before := testkit.LiveHeap()
	var registry *toolreg.Registry
	var own, plain time.Duration
	for b.Loop() {
		registry = nil
		plain += cpuTimeOf(b, func() {
			var v any
			require.NoError(b, json.Unmarshal(document, &v))
		})
		own += cpuTimeOf(b, func() {
			tools, _ := openapi.Tools(document, notCalled) // One operation has a server of its own.
			registry = toolreg.New().MustRegister(tools)
		})
	}
	b.ReportMetric(float64(own)/float64(plain), "x-Unmarshal")
	b.ReportMetric((testkit.LiveHeap()-before)/1e6, "MB-kept")
	size := 0
	for _, def := range registry.All() {
		size += len(def.InputSchema)
	}
	b.ReportMetric(float64(size)/1e6, "MB-of-schemas")
	b.ReportMetric(float64(registry.Len()), "tools")
	runtime.KeepAlive(document)
}
