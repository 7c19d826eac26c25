package testkit

import "os"

// shareStride is the distance between the inputs of a share.
const shareStride = 5

// Share returns the inputs that a costly sweep takes. That is all of
// them under TOOLREG_WHOLE_SWEEPS=1, which .ci/run sets, and otherwise every fifth.
func Share[T any](inputs []T) []T {
	if sweepsAreWhole() {
		return inputs
	}
	var share []T
	for i := 0; i < len(inputs); i += shareStride {
		share = append(share, inputs[i])
	}
	return share
}

// A Count is what a sweep must count in the whole corpus, and in its [Share].
type Count struct{ Whole, Share int }

// Expected returns the count for this run of the tests.
func (c Count) Expected() int {
	if sweepsAreWhole() {
		return c.Whole
	}
	return c.Share
}

func sweepsAreWhole() bool { return os.Getenv("TOOLREG_WHOLE_SWEEPS") == "1" }
