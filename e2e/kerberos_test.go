package e2e

import (
	"testing"

	"mrfs/internal/testing/hadooptest"
	"mrfs/internal/testing/testenv"
)

func TestSlowSlurmsNodesGetAToken(t *testing.T) {
	hadooptest.Slow(t)
	needSlurm(t)
	testenv.NeedTools(t, "kinit", "/usr/sbin/krb5kdc")
	hadooptest.StartAnother(t, "--kerberos")
	s := onHDFS(newSandbox(t), "64k")
	// The nodes do not get the caller's ticket. A task keeps a copy of the token, which is of no use after the job.
	s.want(`seq 30000 > numbers; mrfs run -q numbers -o $H/in
		mrfs run -q $H/in --maps 2 --reduce 'wc -l' --reducers 1 -o $H/out --engine slurm --engine-arg=--export=ALL,KRB5CCNAME=/none --map '
			stat -c %a "$HADOOP_TOKEN_FILE_LOCATION" "${HADOOP_TOKEN_FILE_LOCATION%/*}" > modes; cp "$HADOOP_TOKEN_FILE_LOCATION" copy; cat'
		mrfs cat $H/out; cat modes; find . -name tokens`, "30000\n600\n700\n")
	s.wantError(`KRB5CCNAME=/none HADOOP_TOKEN_FILE_LOCATION=copy mrfs cat $H/out`, 1, "refused the delegation token")
}
