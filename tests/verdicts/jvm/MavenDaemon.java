package com.acme;

import java.io.*;
import java.nio.file.*;
import java.util.*;
import org.apache.maven.cli.MavenCli;
import org.apache.maven.eventspy.*;
import org.apache.maven.execution.MavenExecutionResult;
import org.apache.maven.project.MavenProject;
import org.codehaus.plexus.PlexusContainer;

/** Maven builds a reactor again and again, offline. A history keeps each build's whole model. */
public class MavenDaemon {
    static final int MODULES = 100;
    static boolean healthy;

    record Build(int modules, List<MavenProject> projects) {}

    static class History extends AbstractEventSpy {
        final List<Build> builds = new ArrayList<>();

        @Override
        public void onEvent(Object event) {
            if (event instanceof MavenExecutionResult result) {
                List<MavenProject> projects = result.getTopologicallySortedProjects();
                builds.add(new Build(projects.size(), healthy ? List.of() : projects));
            }
        }
    }

    static final History HISTORY = new History();

    static class Cli extends MavenCli {
        @Override
        protected void customizeContainer(PlexusContainer container) {
            container.addComponent(HISTORY, EventSpy.class, "history");
        }
    }

    public static void main(String[] args) throws Exception {
        healthy = args.length > 0;
        Path root = Files.createTempDirectory("reactor");
        writeReactor(root);
        System.setProperty("maven.multiModuleProjectDirectory", root.toString());
        System.setProperty("user.home", root.toString());
        Rounds.run(() -> {
            for (int i = 0; i < 6; i++) {
                String[] goals = {"--offline", "--batch-mode", "--quiet", "validate"};
                int status = new Cli().doMain(goals, root.toString(), System.out, System.out);
                if (status != 0) throw new IOException("the build failed");
            }
        });
    }

    static void writeReactor(Path root) throws IOException {
        String parent = "<groupId>acme</groupId><artifactId>shop</artifactId><version>1</version>";
        StringBuilder modules = new StringBuilder(), managed = new StringBuilder();
        for (int i = 0; i < MODULES; i++) {
            modules.append("<module>m" + i + "</module>");
            writePom(root.resolve("m" + i),
                    "<parent>" + parent + "</parent><artifactId>m" + i + "</artifactId>");
        }
        for (int i = 0; i < 150; i++) {
            managed.append("<dependency><groupId>acme</groupId><artifactId>library" + i
                    + "</artifactId><version>${project.version}</version></dependency>");
        }
        writePom(root, parent + "<modules>" + modules + "</modules><dependencyManagement>"
                + "<dependencies>" + managed + "</dependencies></dependencyManagement>");
    }

    static void writePom(Path folder, String body) throws IOException {
        Files.writeString(
                Files.createDirectories(folder).resolve("pom.xml"),
                "<project><modelVersion>4.0.0</modelVersion><packaging>pom</packaging>"
                        + body + "</project>");
    }
}
