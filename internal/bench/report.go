package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/klauspost/cpuid/v2"
)

// peers are the modules whose versions bear on the figures.
var peers = []string{
	"charm.land/fantasy",
	"github.com/bytedance/sonic",
	"github.com/cloudwego/eino",
	"github.com/mark3labs/mcp-go",
	"github.com/modelcontextprotocol/go-sdk",
	"github.com/santhosh-tekuri/jsonschema/v6",
}

func report(p plan, rows []row) string {
	var b strings.Builder
	b.WriteString("| Call | Contender | Time (µs) | ÷ baseline | Bytes | Allocations | Validates |\n|---|---|--:|--:|--:|--:|---|\n")
	for _, r := range rows {
		fmt.Fprintf(&b, "| %s (%d B) | %s | %.2f | %.2f | %.0f | %.0f | %s |\n",
			r.workload.ID, len(r.workload.Args), r.contender.name, r.nanos/1000, r.ratio, r.bytes, r.allocs, r.validates())
	}
	fmt.Fprintf(&b, "\nFigures are per call: medians of %d interleaved rounds, of about %v for each contender. ", p.rounds, p.sample)
	b.WriteString("A ratio is the median of each round's ratio. Validates counts the calls that break the schema and were refused before the handler.\n")

	b.WriteString("\n| Contender | What is timed |\n|---|---|\n")
	for _, r := range rows {
		if r.workload.ID == rows[0].workload.ID {
			fmt.Fprintf(&b, "| %s | %s |\n", r.contender.name, r.contender.path)
		}
	}

	fmt.Fprintf(&b, "\n- CPU: %s, %d cores (GOMAXPROCS %d)\n", cmp.Or(cpuid.CPU.BrandName, "unknown"), runtime.NumCPU(), runtime.GOMAXPROCS(0))
	fmt.Fprintf(&b, "- %s %s/%s\n", runtime.Version(), runtime.GOOS, runtime.GOARCH)
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range build.Deps {
			if slices.Contains(peers, module.Path) {
				fmt.Fprintf(&b, "- %s %s\n", module.Path, module.Version)
			}
		}
	}
	return b.String()
}

func (r row) validates() string {
	verdict := "partly"
	switch r.refused {
	case 0:
		verdict = "no"
	case len(r.workload.faults):
		verdict = "yes"
	}
	return fmt.Sprintf("%s (%d of %d)", verdict, r.refused, len(r.workload.faults))
}
