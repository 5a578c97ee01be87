package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"mrfs/internal/cli/printable"
	"mrfs/split"
)

func splitsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "splits JOB",
		Short: "Print the plan",
		Long: `Print the plan: each split with the file and the nominal byte range that Hadoop
would give it. A split holds the records that are anchored in its range.`,
		Example: `  mrfs splits 'logs/*.log' --split-size 64M
  mrfs splits big.csv --exact --json | jq .records`,
	}
	asJSON := cmd.Flags().Bool("json", false, "print a JSON object a line")
	exact := cmd.Flags().Bool("exact", false, "read the data, for record counts, sizes and record-aligned ranges")
	return readsInputs(cmd, func(plan *split.Plan, opener *split.Opener) error {
		warnIfHeadless(plan)
		described, err := describe(opener, plan.Splits(), *exact)
		if err != nil {
			return err
		}
		out := bufio.NewWriter(os.Stdout)
		if *asJSON {
			return cmp.Or(printJSON(out, described), out.Flush())
		}
		return cmp.Or(printSplits(out, described, *exact), out.Flush())
	})
}

func describe(opener *split.Opener, splits []split.Split, exact bool) ([]split.Description, error) {
	described := make([]split.Description, len(splits))
	if !exact {
		for i, s := range splits {
			described[i] = opener.Describe(s)
		}
		return described, nil
	}
	defer display.ShowBar("splits", len(splits))()
	group, failed := errgroup.WithContext(context.Background())
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, s := range splits {
		if failed.Err() != nil {
			break
		}
		group.Go(func() (err error) {
			defer display.Step()
			described[i], err = opener.Measure(s)
			return err
		})
	}
	return described, group.Wait()
}

func printJSON(w io.Writer, described []split.Description) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	for _, d := range described {
		if err := encoder.Encode(d); err != nil {
			return err
		}
	}
	return nil
}

// printSplits prints a row a part, with the path last, since it may be of any width.
func printSplits(w io.Writer, described []split.Description, exact bool) error {
	hasHosts := slices.ContainsFunc(described, func(d split.Description) bool { return len(d.Parts[0].Hosts) > 0 })
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	row := func(nominal, measured, hosts, path string) {
		if exact {
			nominal += "\t" + measured
		}
		if hasHosts {
			nominal += "\t" + printable.String(hosts)
		}
		_, _ = fmt.Fprintf(table, "%s\t%s\n", nominal, printable.String(path))
	}
	row("INPUT\tSPLIT\tSTART\tLENGTH", "FROM\tTO\tRECORDS\tSIZE", "HOSTS", "PATH")
	for _, d := range described {
		totals := orDash(d.Records) + "\t" + orDash(d.Size)
		for _, p := range d.Parts {
			row(fmt.Sprintf("%s\t%s\t%d\t%d", d.Input, printable.String(d.Name), p.Start, p.Length),
				orDash(p.From)+"\t"+orDash(p.To)+"\t"+totals, cmp.Or(strings.Join(p.Hosts, ","), "-"), p.Path)
			totals = "-\t-"
		}
	}
	return table.Flush()
}

func orDash(n *int64) string {
	if n == nil {
		return "-"
	}
	return fmt.Sprint(*n)
}
