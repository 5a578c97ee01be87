package e2e

import (
	"testing"

	"mrfs/internal/testing/testenv"
)

// largeInput makes six gzip files that each decode to the 3893 bytes of ref, and
// a seventh file that only makes the input large enough to have estimates.
// listed says which of the six a listing shows exactly (=), and which not (~).
const largeInput = `
	seq 1000 > ref
	for i in {0..5}; do gzip < ref > $i.gz; done
	truncate -s 65M padding.gz
	listed() { ls -ln "${1:-mnt}/in/main" | awk '/split-0000[0-5]/ { printf "%s", $5 == 3893 ? "=" : "~" } END { print "" }'; }
`

func TestAProgramThatNamesASplitGetsItsSize(t *testing.T) {
	t.Parallel()
	testenv.NeedTools(t, "python3")
	eachUser(t, func(_ *testing.T, s *sandbox) {
		// With no cache, nothing is decoded ahead.
		s.want(largeInput+`
			mrfs mount mnt *.gz --cache-size 1 2> /dev/null
			d=mnt/in/main
			listed
			ls -l $d > /dev/null; diff -q $d/split-00000 ref
			/usr/bin/python3 -c '
import os, sys, tarfile
os.listdir(sys.argv[1])
with tarfile.open("t.tar", "w") as t: t.add(sys.argv[1] + "/split-00001")
print(os.stat("split-00002", dir_fd=os.open(sys.argv[1], os.O_RDONLY)).st_size)' $d
			tar -xOf t.tar | cmp - ref
			find $d -name split-00003 -size +1 -exec stat -c %s {} \;
			mrfs cat $d/*4 | cmp - ref
			listed
			meta=mnt/meta/main/split-00005.json; test "$(stat -c %s $meta)" = "$(wc -c < $meta)"
			mrfs unmount mnt`, "~~~~~~\n3893\n3893\n=====~\n")
	})
}

func TestExecShowsNoEstimates(t *testing.T) {
	t.Parallel()
	eachUser(t, func(_ *testing.T, s *sandbox) {
		s.want(largeInput+`export -f listed; mrfs exec *.gz -- bash -c 'listed "$MRFS"' 2>&1`, "======\n")
	})
}

func TestAListingDoesNotWaitForAnothersStat(t *testing.T) {
	t.Parallel()
	eachUser(t, func(_ *testing.T, s *sandbox) {
		s.want(endlessGzip+`
			mrfs-release mount mnt long.gz --cache-size 1M 2> /dev/null
			stat mnt/in/main/split-00000 & sleep 0.1
			ls -l mnt/in/main | grep -c split
			kill $!; wait $! || echo $?
			mrfs unmount mnt`, "1\n143\n")
	})
}

func TestSplitsAreDecodedAhead(t *testing.T) {
	t.Parallel()
	eachUser(t, func(_ *testing.T, s *sandbox) {
		const mount = largeInput + `export GOMAXPROCS=2; until_listed() { until [ "$(listed)" = "$1" ]; do sleep 0.02; done; }; mrfs mount mnt *.gz 2> /dev/null`
		// The splits after those in use are decoded, one for each core. One that
		// cannot be, as the padding, is no error while nobody reads it.
		s.want(mount+` -o out
			cmp ref mnt/in/main/split-00000; until_listed '===~~~'
			cmp ref mnt/in/main/split-00001; until_listed '====~~'
			cat mnt/in/main/split-0000[2-5] mnt/meta/errors | wc -l
			mrfs unmount mnt; ls out`, "4000\n_SUCCESS\n")
		s.want(mount+`; cmp ref mnt/in/main/split-00003; sleep 0.1; listed; mrfs unmount mnt`, "~~~=~~\n")
		s.want(mount+` --cache-size 7K; cmp ref mnt/in/main/split-00000; sleep 0.1; listed; mrfs unmount mnt`, "=~~~~~\n")
	})
}
