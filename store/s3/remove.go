package s3

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"unicode"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"
)

// A request can name 1,000 keys, but a server may take longer over so many than a connection may be silent.
const keysPerRemoval = 250

// Remove implements [store.Store]. It leaves the objects below loc alone.
func (s *Store) Remove(loc string) error {
	err := s.call("remove", loc, func(r request) error {
		_, err := r.api.DeleteObject(r.ctx, &s3.DeleteObjectInput{Bucket: r.bucket, Key: r.key})
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// RemoveMany implements [store.ObjectStore].
func (s *Store) RemoveMany(locs []string) error {
	var batches, singles errgroup.Group
	batches.SetLimit(4)
	singles.SetLimit(s.Traits("").Changes)
	for batch := range slices.Chunk(locs, keysPerRemoval) {
		batches.Go(func() error {
			left, err := s.removeBatch(batch)
			for _, loc := range left {
				singles.Go(func() error { return s.Remove(loc) })
			}
			return err
		})
	}
	return cmp.Or(batches.Wait(), singles.Wait())
}

// removeBatch returns what must be removed one by one, which also explains each failure.
func (s *Store) removeBatch(locs []string) (left []string, err error) {
	query := &s3.DeleteObjectsInput{Delete: &types.Delete{Quiet: new(true)}}
	for _, loc := range locs {
		// In XML such a key could turn into another.
		_, key := cut(loc)
		if strings.ContainsFunc(key, func(r rune) bool { return !unicode.IsPrint(r) }) || strings.TrimSpace(key) != key {
			left = append(left, loc)
		} else {
			query.Delete.Objects = append(query.Delete.Objects, types.ObjectIdentifier{Key: &key})
		}
	}
	if len(query.Delete.Objects) < 2 {
		return locs, nil
	}
	var reply *s3.DeleteObjectsOutput
	err = s.call("remove", locs[0], func(r request) (err error) {
		query.Bucket = r.bucket
		reply, err = r.api.DeleteObjects(r.ctx, query, withMD5)
		return err
	})
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, errRefused) { // not every vendor has this request
		return locs, nil
	}
	if err != nil {
		return nil, err
	}
	for _, failure := range reply.Errors {
		left = append(left, scheme+*query.Bucket+"/"+aws.ToString(failure.Key))
	}
	return left, nil
}
