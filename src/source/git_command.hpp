#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/process.hpp"
#include "source/credentials.hpp"

namespace drover::source {

/// Runs git on a repository of this machine, whatever repository the environment names.
Completed run_git(const std::filesystem::path& git_folder, std::vector<std::string> arguments);

/// Runs `git OPTIONS -- URL REFERENCES` with the credentials and without prompts, and answers its output.
/// Throws Error, which holds no credentials.
std::string run_git_against(const std::string& url, const Access& access, std::vector<std::string> options,
                            const std::vector<std::string>& references, Duration timeout);

/// Throws Error for a URL that git could take for an option, or for a program to run.
void require_git_url(const std::string& url);

}  // namespace drover::source
