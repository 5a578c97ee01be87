package dialect

import (
	"testing"

	"mrfs/internal/testing/testenv"
)

func TestMain(m *testing.M) { testenv.RunSeeded(m) }
