import com.google.gson.Gson;
import java.lang.reflect.Field;
import java.util.Map;
import java.util.Scanner;
import weka.classifiers.functions.SMO;
import weka.classifiers.functions.supportVector.RBFKernel;
import weka.core.*;

/** Weka's SMO, with its normalisation of the features turned off. */
public class Fit {
  static class Kernel { String name; double gamma; }
  static class Problem { double[][] X; double[] y; Kernel kernel; double C; }

  public static void main(String[] args) throws Exception {
    Gson json = new Gson();
    for (Scanner input = new Scanner(System.in); input.hasNextLine(); ) {
      System.out.println(json.toJson(fit(json.fromJson(input.nextLine(), Problem.class))));
    }
  }

  static Map<String, Object> fit(Problem p) throws Exception {
    Instances data = instances(p);
    SMO smo = new SMO();
    smo.setC(p.C);
    smo.setFilterType(new SelectedTag(SMO.FILTER_NONE, SMO.TAGS_FILTER));
    boolean rbf = p.kernel.name.equals("rbf");
    if (rbf) smo.setKernel(new RBFKernel(data, 250007, p.kernel.gamma));
    smo.buildClassifier(data);
    double bias = -smo.bias()[0][1];
    if (rbf) {
      Object machine = ((Object[][]) field(smo, "m_classifiers"))[0][1];
      Instances shuffled = (Instances) field(machine, "m_data");  // Not in the problem's order.
      double[] coef = (double[]) field(machine, "m_alpha");
      double[][] rows = new double[coef.length][];
      for (int i = 0; i < coef.length; i++) {
        coef[i] *= 2 * shuffled.instance(i).classValue() - 1;
        rows[i] = java.util.Arrays.copyOf(shuffled.instance(i).toDoubleArray(), p.X[0].length);
      }
      return Map.of("coef", coef, "support_vectors", rows, "bias", bias);
    }
    double[] w = new double[p.X[0].length];
    int[] used = smo.sparseIndices()[0][1];
    for (int k = 0; k < used.length; k++) w[used[k]] = smo.sparseWeights()[0][1][k];
    return Map.of("w", w, "bias", bias);
  }

  static Instances instances(Problem p) {
    int d = p.X[0].length;
    FastVector columns = new FastVector(), labels = new FastVector();
    for (int j = 0; j < d; j++) columns.addElement(new Attribute("x" + j));
    labels.addElement("-1");
    labels.addElement("+1");
    columns.addElement(new Attribute("y", labels));
    Instances data = new Instances("problem", columns, p.y.length);
    data.setClassIndex(d);
    for (int i = 0; i < p.y.length; i++) {
      double[] row = java.util.Arrays.copyOf(p.X[i], d + 1);
      row[d] = p.y[i] > 0 ? 1 : 0;
      data.add(new Instance(1, row));
    }
    return data;
  }

  static Object field(Object owner, String name) throws Exception {
    Field field = owner.getClass().getDeclaredField(name);
    field.setAccessible(true);
    return field.get(owner);
  }
}
