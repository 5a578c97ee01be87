package main

import (
	"os"
	"slices"
	"strconv"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"mrfs/internal/cli/inspect"
	"mrfs/internal/cli/job"
	"mrfs/split"
)

const (
	// textWidth is the width of inspect's text where no terminal or $COLUMNS gives one.
	textWidth   = 100
	mostWidth   = 10_000
	mostContext = 10_000
)

func inspectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inspect JOB",
		Short: "Show where each cut falls, and why",
		Long: `Show where each cut falls, the records on each side of it, and the rule that gave
the record under it to its split. Only the bytes around the cuts on view are read.

On a terminal this is a browser, in which ? lists the keys. Off a terminal, or
with --split, it prints the same view as plain text.`,
		Example: `  mrfs inspect 'logs/*.log' --split-size 64M
  mrfs inspect big.csv --header repeat --split 3 --context 5
  mrfs inspect hdfs:///data/events.seq | less`,
	}
	index := cmd.Flags().Int("split", 0, "print both ends of split `N` of the only input")
	context := cmd.Flags().Int("context", 3, "show `N` records on each side of a boundary")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *context < 0 || *context > mostContext {
			return job.Usagef("--context takes 0 to %d records, not %d", mostContext, *context)
		}
		return nil
	}
	return readsInputs(cmd, func(plan *split.Plan, _ *split.Opener) error {
		warnIfHeadless(plan)
		options := inspect.Options{Store: stores, Context: *context}
		width, _, err := term.GetSize(int(os.Stdout.Fd()))
		onTerminal := err == nil && width > 0
		if !onTerminal {
			if width, _ = strconv.Atoi(os.Getenv("COLUMNS")); width <= 0 || width > mostWidth {
				width = textWidth
			}
		}
		text := inspect.NewPrinter(os.Stdout, width, options, warn)
		if cmd.Flags().Changed("split") {
			s, err := chosenSplit(plan, *index)
			if err != nil {
				return err
			}
			return text.Split(plan.Inputs[0], s)
		}
		hasFiles := slices.ContainsFunc(plan.Inputs, func(in *split.InputPlan) bool { return len(in.Files) > 0 })
		if onTerminal && term.IsTerminal(int(os.Stdin.Fd())) && os.Getenv("TERM") != "dumb" && hasFiles {
			return inspect.Browse(plan, options)
		}
		return text.Plan(plan)
	})
}
