package main

import (
	"bufio"
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"mrfs/internal/cli/job"
	"mrfs/split"
)

func catCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cat JOB",
		Short: "Print the splits in order, without a mount",
		Long:  "Print the splits in order, without a mount. A repeated header is printed once.",
		Example: `  mrfs cat 'logs/*.gz' | grep ERROR
  mrfs cat big.csv --header repeat --split-size 64M --split 3
  mrfs cat part-r-00000 --filter 'regex:user-.*'`,
	}
	index := cmd.Flags().Int("split", 0, "print only split `N` of the only input")
	return takesInputs(cmd, func(j *job.Job) error {
		piped, err := openPipes(j, !cmd.Flags().Changed("split"))
		if err != nil {
			return err
		}
		plan, opener, err := planToRead(j)
		if err != nil {
			return err
		}
		out := bufio.NewWriterSize(os.Stdout, 64<<10)
		if piped.Streaming() {
			return piped.Cat(out, plan, stores, warn)
		}
		splits := plan.Splits()
		if cmd.Flags().Changed("split") {
			s, err := chosenSplit(plan, *index)
			if err != nil {
				return err
			}
			splits = []split.Split{s}
			warnIfHeadless(plan)
		}
		return cmp.Or(opener.Cat(out, splits), out.Flush())
	})
}
