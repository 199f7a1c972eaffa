from grader.integrations.github.scaffold import staff_files as staff_files
