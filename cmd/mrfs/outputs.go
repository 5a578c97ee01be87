package main

import (
	"fmt"
	"slices"
	"strings"

	"mrfs/internal/cli/job"
	"mrfs/internal/format/dialect"
	"mrfs/internal/output/encode"
	"mrfs/outputs"
	"mrfs/split"
)

// outputsConfig is a job's outputs, with what they need to know of its inputs.
func outputsConfig(j *job.Job, plan *split.Plan, opener *split.Opener) (outputs.Config, error) {
	outs, err := withInputSchema(j.Outputs, plan, opener)
	if err != nil {
		return outputs.Config{}, err
	}
	cfg := outputs.Config{
		Store: stores, Outputs: outs, Atomic: j.Atomic,
		Tmp: j.Tmp, CacheSize: j.CacheSize, NUL: j.NUL, Inputs: plan.Paths(),
		Table: j.Table, Dialect: plan.Dialect(),
	}
	for _, in := range plan.Inputs {
		if cfg.Separator == "" && in.Reader.Traits().Columns {
			cfg.Separator = in.Reader.Separator
		}
		if cfg.Header == "" {
			header, err := inputHeader(in.Splits, opener, !j.Table && slices.ContainsFunc(j.Outputs, usesInputHeader))
			if err != nil {
				return cfg, err
			}
			cfg.Header, cfg.HeaderRepeats = header, header != "" && in.Reader.Header == "repeat"
			// Rows that end in a blank line, say, need one after their header too.
			if header != "" && j.Mappers[in.Name] == "" && !j.NUL && strings.HasSuffix(in.Reader.Delimiter, "\n") {
				cfg.Header += in.Reader.Delimiter
			}
		}
	}
	// Inputs that would have a header and are empty leave none to copy, and no row that needs it.
	hasHeader := func(in *split.InputPlan) bool { return in.Reader.Header != "" && in.Reader.Header != "none" }
	if cfg.Header == "" && slices.ContainsFunc(plan.Inputs, hasHeader) {
		cfg.Outputs = slices.Clone(cfg.Outputs)
		for i, o := range cfg.Outputs {
			if o.Header == "input" {
				cfg.Outputs[i].Header = ""
			}
		}
	}
	return cfg, nil
}

func usesInputHeader(o outputs.Output) bool {
	return o.Header == "input" || o.Header == "" && slices.ContainsFunc(encode.Options(o).Columns(), dialect.IsName)
}

// inputHeader returns the first header of an input's files. If it is to stand
// for all of them, they must agree.
func inputHeader(splits []split.Split, opener *split.Opener, forAll bool) (first string, err error) {
	var firstPath, lastPath string
	for _, s := range splits {
		for _, part := range s.Parts {
			if part.File.Path == lastPath {
				continue
			}
			lastPath, s.Parts = part.File.Path, []split.Part{part}
			switch header, err := opener.Header(s.WithoutHeader()); {
			case err != nil:
				return "", err
			case header == nil:
			case first == "":
				if first, firstPath = string(header.Value), lastPath; first != "" && !forAll {
					return first, nil
				}
			case string(header.Value) != first:
				return "", fmt.Errorf("%s: offset 0: its header differs from that of %s, so one cannot stand for both; "+
					"run them apart, spell out the --out-header, or use --table with a --map that makes them alike", lastPath, firstPath)
			}
		}
	}
	return first, nil
}
