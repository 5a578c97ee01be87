package main

import (
	"github.com/spf13/cobra"

	"mrfs/internal/base/interrupt"
	"mrfs/internal/cli/job"
	"mrfs/internal/mount/control"
)

func unmountCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "unmount MNT",
		Short: "Commit the outputs and unmount",
		Long: `Commit the outputs and unmount. It waits up to 10 s for files that are being
written, and leaves a mount that is still in use as it was. It exits 0 only if it
committed or was told to abort. A dead mount is cleared, with exit status 1.
--abort wakes a stopped server, and kills one that does not answer within 8 s.`,
		Example: `  mrfs unmount mnt
  mrfs unmount --abort mnt`,
		Args: oneMount,
	}
	abort := cmd.Flags().Bool("abort", false, "remove what this mount wrote instead")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		client := control.Client{Say: say}
		if *abort {
			return client.Abort(args[0])
		}
		// A mount's work would be lost with its commit, so that is never called off.
		client.Unmounting = func() { interrupt.Ignore(say) }
		return client.Commit(args[0], false)
	}
	return cmd
}

func oneMount(cmd *cobra.Command, args []string) error {
	if len(args) != 1 || args[0] == "" {
		return job.Usagef("give one mount, as in %s mnt", cmd.CommandPath())
	}
	return nil
}
