package main

import (
	"fmt"
	"slices"
	"strconv"

	"mrfs/internal/cli/job"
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
	}
	for _, in := range plan.Inputs {
		if cfg.Separator == "" && in.Reader.Traits().Columns {
			cfg.Separator = in.Reader.Separator
		}
		if cfg.Header == "" {
			header, err := inputHeader(in.Splits, opener, slices.ContainsFunc(j.Outputs, usesInputHeader))
			if err != nil {
				return cfg, err
			}
			cfg.Header, cfg.HeaderRepeats = header, header != "" && in.Reader.Header == "repeat"
		}
	}
	return cfg, nil
}

func usesInputHeader(o outputs.Output) bool {
	_, notNumber := strconv.Atoi(o.RouteBy)
	return o.Header == "input" || o.Header == "" && o.RouteBy != "" && notNumber != nil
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
					"run them apart, or spell out the --out-header", lastPath, firstPath)
			}
		}
	}
	return first, nil
}
