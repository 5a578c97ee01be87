package main

import (
	"fmt"
	"os"
	"sync/atomic"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"mrfs/internal/cli/verify"
	"mrfs/split"
)

func verifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify JOB",
		Short: "Check that the splits hold every record once",
		Long: `Compare the splits, joined and unfiltered, with one unsplit read of each file, and
print the counts. It fails on a difference, and on input that cannot be read.`,
		Example: `  mrfs verify 'logs/*.bz2' --split-size 1M
  mrfs verify big.csv --header repeat`,
	}
	return readsInputs(cmd, func(plan *split.Plan, opener *split.Opener) error {
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "INPUT\tFILES\tSPLITS\tRECORDS\tBYTES")
		for _, in := range plan.Inputs {
			hide := display.ShowBar(in.Name, len(in.Splits))
			counts, err := verify.Input(opener, in, &verifyBar{})
			if hide(); err != nil {
				return err
			}
			fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\n", in.Name, len(in.Files), len(in.Splits), counts.Records, counts.Bytes)
		}
		return table.Flush()
	})
}

// A verifyBar shows bytes too, since one split may take long.
type verifyBar struct{ bytes atomic.Uint64 }

func (b *verifyBar) Compared(n int) {
	display.SetStatus(humanize.IBytes(b.bytes.Add(uint64(n))) + " compared")
}

func (*verifyBar) SplitDone() { display.Step() }
