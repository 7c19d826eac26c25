package testkit

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// GitHubDocument is the description of GitHub's API, for [OpenAPIDocuments].
const GitHubDocument = "@octokit/openapi/generated/api.github.com.json"

// OpenAPIDocuments returns the files that match a pattern, among the npm packages
// that .ci/openapi-documents installs. It skips the test if they are not installed.
func OpenAPIDocuments(tb testing.TB, pattern string) []string {
	tb.Helper()
	dir := os.Getenv("TOOLREG_OPENAPI_DOCUMENTS")
	if dir == "" {
		tb.Skip(`the published OpenAPI documents are not installed; run eval "$(.ci/openapi-documents)"`)
	}
	files, err := filepath.Glob(filepath.Join(dir, pattern))
	require.NoError(tb, err)
	require.NotEmpty(tb, files, "nothing in %s matches %s", dir, pattern)
	return files
}
