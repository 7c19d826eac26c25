package test

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg/internal/test/testkit"
)

// filesWith returns the repository's files that have an extension, by path.
func filesWith(t *testing.T, extension string) map[string]string {
	t.Helper()
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(testkit.Root()), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && name != "." && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules") {
			return fs.SkipDir
		}
		if err == nil && path.Ext(name) == extension {
			files[name] = string(testkit.Must(os.ReadFile(path.Join(testkit.Root(), name))))
		}
		return err
	}))
	return files
}

func TestEachGoBlockInTheDocsIsCompiledCode(t *testing.T) {
	t.Parallel()
	words := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	var compiled strings.Builder
	for _, code := range filesWith(t, ".go") {
		compiled.WriteString(words(code) + "\n")
	}
	blocks := 0
	for page, text := range filesWith(t, ".md") {
		for _, block := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(text, -1) {
			blocks++
			assert.True(t, strings.Contains(compiled.String(), words(block[1])), "%s has code that is in no Go file:\n%s", page, block[1])
		}
	}
	assert.NotZero(t, blocks)
}

func TestEachLinkInTheDocsLeadsSomewhere(t *testing.T) {
	pages := filesWith(t, ".md")
	for page, text := range pages {
		text = regexp.MustCompile("(?s)```.*?```|`[^`]*`").ReplaceAllString(text, "")
		for _, link := range regexp.MustCompile(`\]\(([^):#\s]*)(#[^)]*)?\)`).FindAllStringSubmatch(text, -1) {
			target := path.Join(path.Dir(page), cmp.Or(link[1], path.Base(page)))
			_, err := os.Stat(path.Join(testkit.Root(), target))
			if assert.NoError(t, err, page); link[2] != "" {
				assert.Contains(t, anchorsIn(pages[target]), link[2], "%s links to %s", page, target)
			}
		}
	}
}

// anchorsIn returns the anchors of a page's headings, as GitHub spells them.
func anchorsIn(page string) (anchors []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(page, -1) {
		words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		anchors = append(anchors, "#"+strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}
