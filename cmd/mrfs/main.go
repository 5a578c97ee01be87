// Command mrfs shows files as directories of whole-record splits, and routes
// what tools write to named outputs.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"mrfs/internal/cli/job"
	"mrfs/internal/cli/printable"
	"mrfs/internal/cli/progress"
	"mrfs/split"
)

func main() { os.Exit(report(rootCommand().Execute())) }

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "mrfs",
		Short: "Hadoop's input and output layer as a file system",
		Long: `mrfs shows each input, local, on HDFS or on S3, as a directory of splits that hold
whole records, and commits what you write to its outputs. Any Unix tool is a mapper.`,
		Example: `  mrfs mount mnt -i logs='/data/2024/05/*/*/' -o errors=/results/errors
  ls mnt/in/logs | xargs -P8 -I{} sh -c 'awk /ERROR/ mnt/in/logs/{} > mnt/out/errors/{}'
  mrfs unmount mnt

  mrfs run 'books/*.gz' --map 'tr -cs A-Za-z "\n"' --reduce :count -o counts`,
		Version:       versionLine(),
		SilenceErrors: true,
		SilenceUsage:  true,
		Args:          unknownCommand,
		RunE: func(*cobra.Command, []string) error {
			return job.Usagef("no command given; see mrfs --help")
		},
		SuggestionsMinimumDistance: 2,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return job.Usagef("%w; see %s --help", err, cmd.CommandPath())
	})
	root.SetVersionTemplate("mrfs {{.Version}}\n")
	groupFlagsInHelp(root)
	root.AddCommand(
		mountCommand(),
		unmountCommand(),
		syncCommand(),
		execCommand(),
		splitsCommand(),
		verifyCommand(),
		catCommand(),
		inspectCommand(),
		runCommand(),
		streamingCommand(),
		versionCommand(),
		manCommand(),
		serveMountCommand(),
		workCommand(),
	)
	return root
}

func unknownCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if similar := root.SuggestionsFor(args[0]); len(similar) > 0 {
		return job.Usagef("unknown command %q; did you mean %s?", args[0], similar[0])
	}
	return job.Usagef("unknown command %q; see mrfs --help", args[0])
}

// An exitStatus ends mrfs without a word, as another process has spoken already.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

// report prints an error and returns the exit status for it.
func report(err error) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	say(err.Error())
	if errors.As(err, &job.UsageError{}) || errors.As(err, &split.OptionError{}) {
		return 2
	}
	return 1
}

var display = progress.New(os.Stderr)

// say prints one line to stderr.
func say(message string) { display.Print("mrfs: " + printable.String(message)) }
