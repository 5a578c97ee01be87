package main

import (
	"os"
	"slices"
	"strconv"
	"time"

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
with --split, --line or --find, it prints the same view as plain text.`,
		Example: `  mrfs inspect 'logs/*.log' --split-size 64M
  mrfs inspect big.csv --header repeat --split 3 --context 5
  mrfs inspect big.csv --line 1048577
  mrfs inspect 'logs/*.gz' --find 'request=7f3a'
  mrfs inspect hdfs:///data/events.seq | less`,
	}
	index := cmd.Flags().Int("split", 0, "print both ends of split `N` of the only input")
	context := cmd.Flags().Int("context", 3, "show `N` records on each side of a boundary")
	line := cmd.Flags().Int64("line", 0, "print line `N` of the only input, with its split and the reason")
	find := cmd.Flags().String("find", "", "print the first record that matches `REGEX`, with its split and the reason")
	var query inspect.Query
	cmd.PreRunE = func(*cobra.Command, []string) (err error) {
		if *context < 0 || *context > mostContext {
			return job.Usagef("--context takes 0 to %d records, not %d", mostContext, *context)
		}
		query, err = inspectQuery(cmd, *line, *find)
		return err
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
		if query != (inspect.Query{}) {
			return printFound(cmd, text, plan, query)
		}
		hasFiles := slices.ContainsFunc(plan.Inputs, func(in *split.InputPlan) bool { return len(in.Files) > 0 })
		if onTerminal && term.IsTerminal(int(os.Stdin.Fd())) && os.Getenv("TERM") != "dumb" && hasFiles {
			return inspect.Browse(plan, options)
		}
		return text.Plan(plan)
	})
}

// inspectQuery is what --line or --find asks for; zero if neither is given.
func inspectQuery(cmd *cobra.Command, line int64, find string) (inspect.Query, error) {
	changed := cmd.Flags().Changed
	given := slices.DeleteFunc([]string{"split", "line", "find"}, func(name string) bool { return !changed(name) })
	switch {
	case len(given) > 1:
		return inspect.Query{}, job.Usagef("--%s and --%s exclude each other; give one of them", given[0], given[1])
	case changed("line") && line < 1:
		return inspect.Query{}, job.Usagef("--line counts from 1, so there is no line %d", line)
	case !changed("find"):
		return inspect.Query{Line: line}, nil
	}
	query, err := inspect.Matching(find)
	if err != nil {
		return query, job.Usagef("--find: %w", err)
	}
	return query, nil
}

// printFound shows a bar on a terminal, once the search has taken a moment.
func printFound(cmd *cobra.Command, text *inspect.Printer, plan *split.Plan, query inspect.Query) error {
	if query.Pattern == nil && len(plan.Inputs) > 1 {
		return job.Usagef("--line needs a job with one input, and this has %d", len(plan.Inputs))
	}
	found, hidden := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(hidden)
		showSearch(text, found)
	}()
	show, err := text.Find(cmd.Context(), plan, query)
	close(found)
	<-hidden
	if err != nil {
		return err
	}
	return show()
}

func showSearch(text *inspect.Printer, found <-chan struct{}) {
	const quick, refresh = 500 * time.Millisecond, 100 * time.Millisecond
	select {
	case <-found:
		return
	case <-time.After(quick):
	}
	defer display.ShowBar("Searching", 100)()
	for shown := 0; ; {
		for ; shown < text.Searched(); shown++ {
			display.Step()
		}
		select {
		case <-found:
			return
		case <-time.After(refresh):
		}
	}
}
