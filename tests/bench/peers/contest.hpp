// Times Scorewatch and its peers at the same work, and prints how they compare.
#pragma once

#include "tests/cluster/harness/cluster.hpp"

namespace sc::test {

struct Entrant {
  std::string name;
  std::function<Duration()> round;
  int rounds = 0;
  Duration rest{};  // A pause before each round, in which what the last entrant left to do gets done.
};

// Times each entrant's rounds, and prints a table that compares them with the first entrant, which is
// Scorewatch. The entrants take turns, so that a slow period of the machine affects them all alike.
void hold_contest(std::string_view work, const std::vector<Entrant>& entrants);

// Returns the plan of a cluster with the product's default settings, rather than the quicker ones of the tests.
ClusterPlan default_plan(int nodes);

struct Timed {
  Duration time;
  std::string out;
};

// Runs a command on the head, and times it from just before its start until its end. Throws if it fails.
Timed time_command(const Cluster& cluster, const Words& argv);
// Does the same, but stops the clock when the command has printed `count` lines.
Timed time_lines(const Cluster& cluster, const Words& argv, std::size_t count);

}  // namespace sc::test
