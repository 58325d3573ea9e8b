# The fashion recipe, with its rounds run as Apache Spark tasks. python3 must have pyspark.
#
#   make                                     Spark's local mode, on this machine's cores
#   make MASTER=spark://head:7077 SHARDS=16  a cluster, whose executors have nn-train-cpu
#
# For a model of your own, give nn-train-dist the option --runner with the path of runner.py.
# Rounds go by whole models, since Spark gives a driver no channel to a task while that runs.

MASTER ?= local[*,4]
SHARDS ?= 4

RECIPE := $(dir $(lastword $(MAKEFILE_LIST)))
TRAINER = nn-train-dist --shards $(SHARDS) --runner $(RECIPE)runner.py
export PYSPARK_SUBMIT_ARGS ?= --master $(MASTER) pyspark-shell

include $(RECIPE)../fashion/Makefile
