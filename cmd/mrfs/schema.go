package main

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"mrfs/internal/format/rows"
	"mrfs/internal/output/encode"
	"mrfs/outputs"
	"mrfs/reader"
	"mrfs/split"
)

// withInputSchema spells out each out-schema=input, so that tasks on any machine agree on it.
func withInputSchema(outs []outputs.Output, plan *split.Plan, opener *split.Opener) ([]outputs.Output, error) {
	outs = slices.Clone(outs)
	schema := sync.OnceValues(func() (string, error) { return inputSchema(plan, opener) })
	for i := range outs {
		if outs[i].Schema != encode.InputsSchema {
			continue
		}
		spelled, err := schema()
		if err != nil {
			return nil, fmt.Errorf("output %s: out-schema=input: %w", outs[i].Name, err)
		}
		outs[i].Schema = cmp.Or(spelled, encode.InputsSchema)
	}
	return outs, nil
}

// inputSchema has the columns of every Parquet and Avro file, in the order in which they
// first appear. It is empty if there is no such file.
func inputSchema(plan *split.Plan, opener *split.Opener) (string, error) {
	const atOnce, batch = 32, 1024
	var merged rows.Merger
	for _, in := range plan.Inputs {
		if !in.Reader.Traits().Typed {
			continue
		}
		for files := range slices.Chunk(in.Files, batch) {
			columns := make([][]reader.Column, len(files))
			var group errgroup.Group
			group.SetLimit(atOnce)
			for i, file := range files {
				group.Go(func() error {
					f, release, err := opener.OpenFile(split.Split{Input: in.Name, Reader: &in.Reader}, split.Part{File: file})
					if err != nil {
						return err
					}
					defer release()
					columns[i], err = f.Columns()
					return err
				})
			}
			if err := group.Wait(); err != nil {
				return "", err
			}
			for i, file := range files {
				for _, c := range columns[i] {
					if err := merged.Add(c.Name, c.Type, file.Path); err != nil {
						return "", err
					}
				}
			}
		}
	}
	return merged.String(), nil
}
