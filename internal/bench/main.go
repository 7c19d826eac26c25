// Bench prints Markdown tables of what a tool call costs on each of toolreg's
// paths, and in its peers. Run it from its own folder:
//
//	go run .
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"time"
)

func main() {
	var p plan
	flag.IntVar(&p.rounds, "rounds", 31, "how many interleaved rounds to take the medians of")
	flag.DurationVar(&p.sample, "sample", 30*time.Millisecond, "how long each contender runs in a round")
	flag.StringVar(&p.only, "only", "", "time just the paths whose names hold this `text`, and no peers")
	flag.Parse()
	if err := run(os.Stdout, p); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(out io.Writer, p plan) error {
	if p.rounds < 1 || p.sample <= 0 {
		return errors.New("-rounds and -sample must be positive")
	}
	// A real caller's context can end, and toolreg pays a goroutine for that.
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()

	workloads, err := loadWorkloads()
	if err != nil {
		return err
	}
	all, err := paths(workloads[0], workloads[1], workloads[2], os.Getenv("TOOLREG_CORPUS"))
	if err != nil {
		return err
	}
	table, err := p.reportPaths(ctx, all, p.only)
	if fmt.Fprintln(out, table); err != nil || p.only != "" {
		return err
	}
	var rows []row
	for _, w := range workloads {
		measured, err := p.compare(ctx, w)
		if err != nil {
			return fmt.Errorf("the %s call: %w", w.ID, err)
		}
		rows = append(rows, measured...)
	}
	_, err = io.WriteString(out, report(p, rows))
	return err
}
