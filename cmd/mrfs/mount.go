package main

import (
	"slices"

	"github.com/spf13/cobra"

	"mrfs/internal/cli/job"
	"mrfs/internal/mount/control"
)

func mountCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mount MNT JOB",
		Short: "Show a job's splits and outputs as files",
		Long: `Mount a job on MNT, which is made if missing, and return once it is served.

  in/NAME/split-00000      whole records
  records/NAME/split-*/    a file a record
  out/NAME/                what you write here goes to the output's directory
  shuffle/map, reduce      with --reducers
  meta/                    the plan, counters, and the cause of each error

End it with mrfs unmount, which commits the outputs.` + jobHelp,
		Example: `  mrfs mount mnt -i logs='/data/2024/05/*/*/' -o errors=/results/errors
  ls mnt/in/logs | xargs -P8 -I{} sh -c 'awk /ERROR/ mnt/in/logs/{} > mnt/out/errors/{}'
  mrfs unmount mnt`,
	}
	foreground := cmd.Flags().Bool("foreground", false, "serve until unmounted, and print errors as they happen")
	flags := job.Bind(cmd.Flags(), job.Mount, job.Shuffle)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 || args[0] == "" {
			return job.Usagef("no directory to mount on given; see mrfs mount --help")
		}
		j, err := mountableJob(cmd, flags, 1, len(args))
		if err != nil {
			return err
		}
		order := serveOrder{Dir: args[0], Job: j}
		if *foreground {
			return serveInForeground(order)
		}
		_, err = startServer(order, nil)
		return err
	}
	return cmd
}

func mountableJob(cmd *cobra.Command, flags *job.Flags, from, to int) (*job.Job, error) {
	j, err := flags.Job(stores, from, to)
	if err == nil && j.Shuffle.Implied() {
		j.Shuffle.Reducers = j.Shuffle.Partitions()
	}
	switch {
	case err != nil:
		return nil, err
	case len(j.Inputs) == 0 && len(j.Outputs) == 0 && j.Shuffle.Reducers == 0:
		return nil, job.Usagef("nothing to mount; add a PATH, -i GLOB or -o DIR")
	case cmd.Flags().Changed("reduce") && !j.Shuffle.Builtin():
		return nil, job.Usagef("a mount has only the built-in reducers; run yours on the files in shuffle/reduce")
	case j.Shuffle.Reducers == 0 && slices.ContainsFunc([]string{"reduce", "combiner", "key-fields"}, cmd.Flags().Changed):
		return nil, job.Usagef("a mount has a shuffle only with --reducers; add it")
	}
	return j, control.CheckFUSE(j.AllowOther)
}
