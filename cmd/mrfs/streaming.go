package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"mrfs/internal/cli/job"
	"mrfs/internal/mapreduce/streaming"
)

// runFlagsInStreaming are the flags of run that change no record.
var runFlagsInStreaming = []string{"engine", "engine-arg", "jobs", "retries", "timeout", "resume", "speculate", "replay", "memory", "tmp", "dry-run", "quiet"}

func streamingCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "streaming -input PATH -output DIR",
		Short: "Run a MapReduce with Hadoop Streaming's flags and conventions",
		Long: `Write mrfs streaming in place of hadoop jar hadoop-streaming.jar, and get the same
part files. A path with no scheme is on fs.defaultFS if Hadoop is configured, and
else local. Tasks run on this machine unless --engine says otherwise.

Hadoop's flags:` + streaming.Help(),
		Example: `  mrfs streaming -input books -output counts -mapper map.py -reducer reduce.py -files map.py,reduce.py
  mrfs streaming -input 'logs/*.gz' -output errors -mapper 'grep ERROR' -reducer NONE
  mrfs streaming -input scores -output ranked -mapper cat -numReduceTasks 4 \
    -D stream.num.map.output.key.fields=2 \
    -partitioner KeyFieldBasedPartitioner -D mapreduce.partition.keypartitioner.options=-k1,1 \
    -D mapreduce.job.output.key.comparator.class=KeyFieldBasedComparator \
    -D mapreduce.partition.keycomparator.options='-k1,1 -k2,2nr'`,
		DisableFlagParsing: true, // pflag takes -input for five flags
	}
	all := pflag.NewFlagSet("run", pflag.ContinueOnError)
	flags := job.Bind(all, job.Shuffle, job.Run)
	for _, name := range runFlagsInStreaming {
		flag := all.Lookup(name)
		flag.Annotations = nil
		cmd.Flags().AddFlag(flag)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		call, err := streaming.Parse(args, func(name string) (known, hasValue bool) {
			flag := cmd.Flags().Lookup(name)
			if len(name) == 1 {
				flag = cmd.Flags().ShorthandLookup(name)
			}
			return flag != nil, flag != nil && flag.NoOptDefVal == ""
		})
		if err == nil {
			err = cmd.Flags().Parse(call.Rest)
		}
		if err != nil {
			return job.UsageError{Err: err}
		}
		if cmd.Flags().Changed("help") {
			return cmd.Help()
		}
		j, err := flags.Job(stores, 0, 0)
		if err != nil {
			return err
		}
		configureStores(j)
		program, err := call.Apply(j, stores, hadoop)
		if err != nil {
			return err
		}
		for _, message := range call.Warnings {
			warn(message)
		}
		return runJob(j, program)
	}
	return cmd
}
