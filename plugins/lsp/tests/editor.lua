-- Does in Neovim what a user would, and prints what the editor showed as JSON.
local seen = { progress = 0 }

local function wait(what, condition)
  if not vim.wait(200000, condition, 20) then
    io.stderr:write("gave up waiting for " .. what .. "\n" .. vim.fn.execute("messages"))
    vim.cmd("cquit")
  end
end

local function diagnostics()
  local found = vim.tbl_map(function(own)
    local text = vim.api.nvim_buf_get_text(0, own.lnum, own.col, own.end_lnum, own.end_col, {})
    return { own.lnum + 1, text[1] }
  end, vim.diagnostic.get(0))
  table.sort(found, function(a, b) return a[1] < b[1] end)
  return found
end

local function wait_for_findings(count)
  wait(count .. " findings", function() return #vim.diagnostic.get(0) == count end)
end

local function choose_action(line, words)
  vim.api.nvim_win_set_cursor(0, { line, 0 })
  vim.lsp.buf.code_action({
    apply = true,
    filter = function(action) return action.title:find(words, 1, true) ~= nil end,
  })
end

vim.api.nvim_create_autocmd("LspProgress", {
  callback = function(event)
    seen.progress = seen.progress + 1
    seen.token = event.data.params.token
    seen.is_idle = event.data.params.value.kind == "end"
  end,
})
vim.cmd("filetype on")
dofile(arg[1])
vim.cmd.edit("checkout/src/lib.rs")
wait("the server", function() return #vim.lsp.get_clients({ bufnr = 0 }) == 1 end)

vim.cmd.write()
vim.lsp.buf_request_sync(0, "textDocument/hover", vim.lsp.util.make_position_params(0, "utf-8"), 60000)
seen.before_asking = { seen.progress, vim.fn.isdirectory("checkout/target") }

choose_action(1, "start")
wait("the progress", function() return seen.token ~= nil end)
local client = vim.lsp.get_clients()[1]
client:notify("window/workDoneProgress/cancel", { token = seen.token })
wait("the end of the work", function() return seen.is_idle end)
seen.after_cancelling = #vim.diagnostic.get(0)

-- VS Code opens the old side of a diff like this, with the path of the file itself.
local old_side = "git:" .. vim.api.nvim_buf_get_name(0) .. "?ref=HEAD"
client:notify("textDocument/didOpen", {
  textDocument = { uri = old_side, languageId = "rust", version = 1, text = "// An old version.\n" },
})

client:exec_cmd({ title = "", command = "gamma.judge" })
wait_for_findings(2)
wait("the end of the work", function() return seen.is_idle end)
seen.first = diagnostics()
local place = vim.lsp.util.make_position_params(0, "utf-8")
seen.hover = vim.lsp.buf_request_sync(0, "textDocument/hover", place, 60000)[1].result.contents.value

vim.api.nvim_buf_set_lines(0, 0, 0, true, { "// An edit that is not saved.", "" })
wait("the findings to move", function() return diagnostics()[1][1] == 3 end)
local document = { uri = vim.uri_from_bufnr(0), languageId = "rust", version = 1 }
client:notify("textDocument/didClose", { textDocument = { uri = document.uri } })
wait("the findings to move back", function() return vim.diagnostic.get(0, { lnum = 0 })[1] ~= nil end)
document.text = table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, true), "\n") .. "\n"
client:notify("textDocument/didOpen", { textDocument = document })
wait("the findings to move again", function() return vim.diagnostic.get(0, { lnum = 0 })[1] == nil end)
local lines = vim.api.nvim_buf_line_count(0)
choose_action(3, "insert a test")
wait("the test", function() return vim.api.nvim_buf_line_count(0) > lines end)
vim.cmd.write()
wait_for_findings(1)
seen.after_the_test = diagnostics()

choose_action(4, "not worth a test")
wait_for_findings(0)
wait("the end of the work", function() return seen.is_idle end)
io.stdout:write(vim.json.encode(seen))
