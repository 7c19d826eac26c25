package names_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolreg/toolreg/internal/names"
)

func TestNearMisses(t *testing.T) {
	near := func(pair string) bool {
		a, b, _ := strings.Cut(pair, " ")
		verdict := names.NewKey(a).NearlyIs(names.NewKey(b))
		assert.Equal(t, verdict, names.NewKey(b).NearlyIs(names.NewKey(a)), pair)
		return verdict
	}
	for _, pair := range []string{
		"dry_run dryRun", "dry_run DRY-RUN", "$filter filter", "id ids", "category categories", "branch branches",
		"status stauts", "status satus", "status statuss", "force forse", "dry_run dryRn", "path ptah", "line_1 line1", "größe Größe",
	} {
		assert.True(t, near(pair), pair)
	}
	for _, pair := range []string{
		"status status", "line1 line2", "line line2", "v12 v21", "date data", "x y", "size_x size_y", "teamA teamB",
		"min_price max_price", "height weight", "status reason", "_ -", "开始日期 结束日期", "最大值 最小值", "a as",
	} {
		assert.False(t, near(pair), pair)
	}
}

func TestWhatRestrictsIsLooseAndWhatAllowsIsExact(t *testing.T) {
	for pattern, tools := range map[string][]string{
		"Bash":        {"bash", "BASH"},
		"delete-file": {"delete_file", "deleteFile", "deletefile", "delete.files", "Delete File"},
		"deletefile":  {"delete_file"},
		"refunds":     {"refund"},
		"drop_table":  {"drop_tables"},
		"run_queries": {"runQuery"},
		"users_*":     {"user_delete", "Users.delete", "userDelete"},
		"*_File":      {"read_file", "readFiles"},
		"GitHub_*":    {"github_merge"},
		"_Übung*":     {"__übung_1"},
		"yes_*":       {"YesMan"},
		"delete_.*":   {"delete_file"},
	} {
		for _, tool := range tools {
			assert.True(t, names.NewPattern(pattern).Restricts(tool), "%s %s", pattern, tool)
			assert.False(t, names.NewPattern(pattern).Allows(tool), "%s %s", pattern, tool)
		}
	}
	for pattern, tools := range map[string][]string{
		"delete_file": {"delete_file_version", "undelete_file", "delete"},
		"git_*":       {"github_merge", "digit_sum"},
		"*_file":      {"get_profile"},
		"_*":          {"read"},
		"ls":          {"l"},
		"tool1":       {"tool2"},
		"a*b*b":       {"ab"},
	} {
		for _, tool := range tools {
			assert.False(t, names.NewPattern(pattern).Restricts(tool), "%s %s", pattern, tool)
		}
	}
}

func TestAServersToolIsRestrictedUnderEachPrefix(t *testing.T) {
	tool := names.Alias{Server: "files", Name: "delete_file"}
	for _, pattern := range []string{"delete_file", "delete_*", "files_delete_file", "files__*", "mcp_files_delete_file", "mcp__files__*", "mcp__files"} {
		assert.True(t, names.NewPattern(pattern).RestrictsAlias(tool), pattern)
	}
	for _, pattern := range []string{"file", "notes_delete_file", "mcp__notes__*", "mcp__notes", "m*"} {
		assert.False(t, names.NewPattern(pattern).RestrictsAlias(tool), pattern)
	}
}

func TestAnotherProgramsSyntaxIsRefused(t *testing.T) {
	assert.ErrorIs(t, names.CheckRestriction("bash(rm *)"), names.ErrArguments)
	for _, pattern := range []string{"edit|write", "edit,write", "{edit,write}", "tool?", "tool[12]", "delete_.+"} {
		assert.Error(t, names.CheckRestriction(pattern), pattern)
	}
	assert.NoError(t, names.CheckRestriction("fs/read:all *"))
}
